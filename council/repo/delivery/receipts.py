"""What each apply replaced, kept on this machine so that it can be taken back.

The patch alone would not do: part of it may have been there already, as the user's own work.
A receipt is a folder with the files as they were `before` and `after`.
"""

import hashlib
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from council.paths import state_dir
from council.records.project import Patch
from council.repo.edits import Files, read_file, write_edits
from council.repo.folders import remove_folder


@dataclass(frozen=True)
class Receipt:
    folder: Path
    """Named TIME-JOB-PATCH."""

    @property
    def job(self) -> str:
        return self.folder.name.split("-")[1]

    @property
    def note(self) -> str:
        """That of the `Rewrite` which went with it, if any."""
        file = self.folder / "note"
        return file.read_text() if file.exists() else ""

    def is_for(self, patch: Patch) -> bool:
        return self.folder.name.endswith(_digest(patch.text.encode()))

    def discard(self) -> None:
        remove_folder(self.folder)


def receipts(root: Path) -> list[Receipt]:
    """Those of one checkout, newest first."""
    return [Receipt(folder) for folder in sorted(_shelf(root).glob("[0-9]*"), reverse=True)]


@contextmanager
def with_receipt(root: Path, job_id: str, patch: Patch, edits: Files, note: str = "") -> Iterator[None]:
    """Keep a receipt for edits that are about to be made, unless making them fails."""
    name = f"{time.time_ns()}-{job_id}-{_digest(patch.text.encode())}"
    unfinished, receipt = _shelf(root) / f"unfinished{name}", Receipt(_shelf(root) / name)
    try:
        unfinished.mkdir(mode=0o700, parents=True)
        for side, files in (("before", {path: read_file(root, path) for path in edits}), ("after", edits)):
            (unfinished / side).mkdir()
            write_edits(unfinished / side, files)
        (unfinished / "note").write_text(note)
        unfinished.rename(receipt.folder)
        yield
    except BaseException:
        remove_folder(unfinished)
        receipt.discard()
        raise


def discard_receipts(job_ids: Collection[str]) -> None:
    for receipt in map(Receipt, state_dir().glob("applied/*/*-*-*")):
        if receipt.job in job_ids:
            receipt.discard()


def _shelf(root: Path) -> Path:
    return state_dir() / "applied" / _digest(bytes(root.resolve()))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
