"""The base runs that passed on this machine, so that the next job on the same base need not make its own.

A failure is never kept. It may be flaky, or due to a service that was down, and a patch would get the
credit for mending it.
"""

import hashlib
import secrets
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from council.records.job import JobSpec
from council.records.leg import Ending, LegRequest

KEEP_SECONDS = 24 * 3600


class Passes:
    """A folder of passed base runs. Its calls block, and trouble with the disk only costs a run."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._version = folder, version("council")

    def key(self, spec: JobSpec, request: LegRequest, environment: str) -> str:
        """A digest of the tree, the command and the environment."""
        assert spec.project
        parts = [
            spec.project.model_dump_json(
                exclude={"ignored": True, "snapshot": {"packs"}, "history": {"packs"}}
            ),
            [request.tree.text, request.command, spec.verify_files, spec.limits.verify_minutes],
            [environment, self._version, request.format],
        ]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def get(self, key: str) -> Ending | None:
        with suppress(OSError, ValueError):
            if not _has_expired(self._folder / key):
                return Ending.model_validate_json((self._folder / key).read_bytes())
        return None

    def keep(self, key: str, ending: Ending) -> None:
        """Keep the ending, if it is a pass."""
        if not (ending.result and ending.result.passed):
            return
        kept = ending.model_copy(update={"result": ending.result.model_copy(update={"remembered": True})})
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = self._folder / secrets.token_hex(8)
            draft.write_text(kept.model_dump_json(), encoding="utf-8")
            draft.replace(self._folder / key)

    def tidy(self) -> None:
        for file in self._folder.glob("*"):
            with suppress(FileNotFoundError):  # Another worker may be tidying too.
                if _has_expired(file):
                    file.unlink()


def _has_expired(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > KEEP_SECONDS
