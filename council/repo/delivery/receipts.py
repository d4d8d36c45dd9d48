"""What each apply replaced, kept on this machine so that it can be taken back.

The patch alone would not do: part of it may have been there already, as the user's own work.
A receipt is a folder with the files as they were `before` and `after`.
"""

import hashlib
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from council.paths import applied_dir
from council.records.project import Patch
from council.repo.folders import remove_folder


@dataclass(frozen=True)
class Receipt:
    """The folder that holds one apply's files, before and after."""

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
        # Renamed first: half a receipt would say that the missing files had never been there.
        with suppress(FileNotFoundError):
            remove_folder(self.folder.rename(self.folder.with_name(f"discarded{self.folder.name}")))


def receipts(root: Path) -> list[Receipt]:
    """The receipts of one checkout, newest first."""
    return [Receipt(folder) for folder in sorted(receipts_dir(root).glob("[0-9]*"), reverse=True)]


def new_receipt(root: Path, job_id: str, patch: Patch) -> Receipt:
    """Where the receipt of an apply that starts now will be."""
    return Receipt(receipts_dir(root) / f"{time.time_ns()}-{job_id}-{_digest(patch.text.encode())}")


def discard_receipts(job_ids: Collection[str]) -> None:
    for receipt in map(Receipt, applied_dir().glob("*/*-*-*")):
        if receipt.job in job_ids:
            receipt.discard()


def receipts_dir(root: Path) -> Path:
    """The folder for one checkout's receipts."""
    return applied_dir() / _digest(bytes(root.resolve()))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
