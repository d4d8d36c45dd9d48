"""The scripted provider in a process of its own, so that it shares no interpreter lock with a timer."""

import re
import subprocess
import sys
from typing import Self

from tests.support.provider import Provider, Reply, Request, after, prefers, says

REQUEST_SECONDS = 1
MEMBERS = ("red", "green", "blue")
FILLER = " It follows from the facts at hand." * 60


class ModelServer:
    """Stands in for a `Fleet`'s provider. Its models are those of `serve`."""

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.url = self._read()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def count_requests(self) -> int:
        """How many have come since the last count."""
        print(file=self._process.stdin, flush=True)
        return int(self._read())

    def _read(self) -> str:
        assert self._process.stdout
        return str(self._process.stdout.readline().strip())


def _member(request: Request) -> Reply:
    if "Response A" in request.text:  # llm-council-core has its members rank each other.
        return Reply('```json\n{"ranking": ["Response A", "Response B", "Response C"], "scores": {}}\n```')
    return Reply(f"Answer {MEMBERS.index(request.model)}.{FILLER}")


def _arbiter(request: Request) -> Reply:
    if request.ballot:
        return prefers("Answer 0")(request)
    if ids := re.findall(r"--- RESPONSE (\d+)", request.text):  # llm-consortium's ballot.
        ranks = "".join(f'<rank position="{place}">{each}</rank>' for place, each in enumerate(ids, 1))
        return Reply(f"<ranking>{ranks}</ranking>")
    return Reply(f"Answer 0.{FILLER}")


def serve() -> None:
    with Provider() as provider:
        scripts = dict.fromkeys(MEMBERS, _member) | {"arbiter": _arbiter, "same": says(FILLER)}
        provider.models.update({name: after(REQUEST_SECONDS, script) for name, script in scripts.items()})
        provider.models["instant"] = says(FILLER)
        print(provider.url, flush=True)
        for _ in sys.stdin:
            print(len(provider.requests), flush=True)
            provider.requests.clear()


if __name__ == "__main__":
    serve()
