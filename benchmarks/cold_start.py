"""From starting the command, with no Redis, worker or state, to the first model request."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.support.report import Figure
from benchmarks.support.workloads import TASK
from tests.support.fleet import KEY, roster, run_council
from tests.support.provider import Provider, calls, prefers, says, turns
from tests.support.redis_server import redis_program
from tests.support.repos import make_repo

RUNS = 3
LEAVING_SECONDS = 2


def first_request_after(command: str, repo: Path, home: Path) -> float:
    with Provider() as provider:
        provider.models["advisor"] = says("This one.")
        provider.models["coder"] = turns(calls("write", path="new.txt", content="new\n"), says("Done."))
        provider.models["arbiter"] = prefers("new")
        environment = {
            "PATH": f"{Path(redis_program()).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(Path.home()),
            "COUNCIL_HOME": str(home),
            "OPENAI_BASE_URL": provider.url,
            "OPENAI_API_KEY": KEY,
        }
        member = "coder" if command == "compete" else "advisor"
        began = time.monotonic()
        try:
            run_council(command, TASK, *roster(member, member), cwd=repo, env=environment)
        finally:
            shutil.rmtree(home, ignore_errors=True)  # The embedded Redis and worker leave when it goes.
            time.sleep(LEAVING_SECONDS)
        return float(provider.requests[0].started - began)


def measure(folder: Path) -> Iterator[Figure]:
    repo = make_repo(folder / "repo", {"README.md": "A small project.\n"})
    for command in ("ask", "compete"):
        took = median(first_request_after(command, repo, folder / f"{command}{run}") for run in range(RUNS))
        what = f"embedded `council {command}`: cold start to first model request"
        yield Figure(what, f"{took:.2f} s", "≤ 3 s", took <= 3)
