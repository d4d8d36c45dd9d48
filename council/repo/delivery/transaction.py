"""Changes the user's files all or not at all, whatever stops the command.

First the intent is put on disk, with a copy of each file before and after. Then the files are replaced
one by one, and last the intent is removed. Whoever locks the checkout and finds an intent settles it.
It is kept in the state folder, not in the checkout, where a repository could bring one of its own.
"""

import fcntl
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from council.errors import CouncilError, ExitCode
from council.paths import applied_dir
from council.records.base import FORMAT
from council.repo.delivery.receipts import Receipt, receipts_dir
from council.repo.edits import (
    PLAIN,
    STAGING,
    File,
    Files,
    obstructed,
    read_file,
    read_files,
    remove_empty_parents,
    remove_staging,
    sync,
    write_edits,
)
from council.repo.folders import remove_folder
from council.repo.git import GitError
from council.repo.merge import Conflict, merge
from council.repo.private import PrivateRepo
from council.signals import signals_deferred
from council.text import some

Notify = Callable[[str], None]

_PENDING, _INTENT = "pending", "intent.json"


class FolderChange(NamedTuple):
    """Files in one folder, as they are and as they are to be."""

    folder: Path
    before: Files
    after: Files


class Settled(NamedTuple):
    """How an interrupted apply or undo was put right."""

    job: str
    paths: list[str]
    applied: bool
    """Whether the job's patch is now in the checkout."""


@contextmanager
def locked(root: Path, notify: Notify) -> Iterator[Settled | None]:
    """Keep other commands from changing or snapshotting the checkout, and settle what one left unfinished."""
    # The lock is on the folder itself, so it leaves no file, and holds whatever COUNCIL_HOME is.
    descriptor = os.open(root, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            notify(f"Waiting for another council command that is at work in {root}.")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield _settle(root.resolve(), notify)
    finally:
        os.close(descriptor)


def settle_all(notify: Notify) -> None:
    """Put right every checkout in which an apply or undo was killed."""
    for intent in applied_dir().glob(f"*/{_PENDING}/{_INTENT}"):
        try:
            with locked(Path(json.loads(intent.read_bytes())["root"]), notify):
                pass
        except FileNotFoundError:
            pass  # It has just ended, or its checkout is not mounted.
        except (CouncilError, OSError) as error:
            notify(f"warning: {error}")


def transact(
    root: Path,
    changes: Sequence[FolderChange],
    receipt: Receipt,
    notify: Notify,
    *,
    undo: bool,
    note: str = "",
) -> None:
    """Make the changes, and keep `receipt` with its `note`, or for an undo discard it. Hold `locked`.

    The first change is the checkout's. A signal to stop waits for the end; an error rolls back.
    """
    transaction = _Transaction(root, changes, receipt, undo)
    with signals_deferred(lambda: notify(f"The {transaction.name} was finished before stopping.")):
        try:
            transaction.write_intent(note)
            transaction.write_files()
        except BaseException:
            transaction.roll_back(notify)
            raise
        with suppress(OSError):  # The files are all in place, and the next command does the rest.
            transaction.commit()


@dataclass(frozen=True)
class _Transaction:
    """One apply or undo, with its intent in the checkout's pending folder."""

    root: Path
    changes: Sequence[FolderChange]
    receipt: Receipt
    undo: bool

    @classmethod
    def read(cls, root: Path) -> "_Transaction | None":
        pending = receipts_dir(root) / _PENDING
        if not (pending / _INTENT).exists():
            return None
        intent, changes = json.loads((pending / _INTENT).read_bytes()), []
        for number, (folder, paths) in enumerate(intent["changes"]):
            sides = (read_files(side, paths) for side in _copies(pending, number))
            changes.append(FolderChange(Path(folder), *sides))
        return cls(root, changes, Receipt(receipts_dir(root) / intent["receipt"]), intent["undo"])

    @property
    def name(self) -> str:
        return f"{'undo' if self.undo else 'apply'} of job {self.receipt.job}"

    @property
    def _pending(self) -> Path:
        return receipts_dir(self.root) / _PENDING

    @property
    def _staging(self) -> str:
        """This checkout's name for its staging folder, since two may share the folder of a task file."""
        return f"{STAGING}-{receipts_dir(self.root).name[:8]}"

    def write_intent(self, note: str) -> None:
        remove_folder(self._pending)
        self._pending.mkdir(mode=0o700, parents=True)
        for number, change in enumerate(self.changes):
            for copy, files in zip(_copies(self._pending, number), change[1:], strict=True):
                copy.mkdir()
                write_edits(copy, {path: file for path, file in files.items() if file}, like=change.folder)
        intent = {
            "format": FORMAT,
            "root": str(self.root),
            "changes": [(str(change.folder), list(change.after)) for change in self.changes],
            "receipt": self.receipt.folder.name,
            "undo": self.undo,
        }
        for name, text in (("note", note), (_INTENT, json.dumps(intent))):
            write_edits(self._pending, {name: File(PLAIN, text.encode())})
        for folder in self._pending.parents[:3]:
            sync(folder)

    def write_files(self) -> None:
        for change in self.changes:

            def check(path: str, change: FolderChange = change) -> None:
                if read_file(change.folder, path) != change.before[path]:
                    raise CouncilError(
                        f"{path!r} was edited during the {self.name}, so nothing was changed. Try again.",
                        ExitCode.NEEDS_PERSON,
                    )

            if change.after:
                like = self.receipt.folder / "before"
                write_edits(change.folder, change.after, like=like, staging=self._staging, check=check)

    def is_complete(self) -> bool:
        return all(read_files(change.folder, change.after) == change.after for change in self.changes)

    def commit(self) -> None:
        self._tidy()
        if self.undo:
            self._forget()
            self.receipt.discard()
        else:
            self._pending.rename(self.receipt.folder)
            sync(receipts_dir(self.root))

    def roll_back(self, notify: Notify) -> None:
        """Restore each file that was replaced, keeping any edit that was made to it since."""
        conflicts: list[str] = []
        self._tidy()
        try:
            for number, change in enumerate(self.changes if (self._pending / _INTENT).exists() else ()):
                edits, left = _reversal(change)
                conflicts += left
                if edits:
                    like, _ = _copies(self._pending, number)
                    write_edits(change.folder, edits, like=like, staging=self._staging)
                added = [path for path, file in change.before.items() if not file]
                remove_empty_parents(change.folder, added)
        except (GitError, OSError) as error:
            raise CouncilError(
                f"The {self.name} stopped halfway in {self.root}, and could not be rolled back: {error}. "
                f"The next council command tries again. The files as they were are in {self._pending}/before."
            ) from error
        if conflicts:
            kept = self._pending.rename(self._pending.with_name(f"kept{self.receipt.folder.name}"))
            notify(
                f"warning: {some(conflicts, limit=50)} changed again after the {self.name} stopped, and "
                f"stayed so. The files as they were before it are in {kept}."
            )
        self._forget()

    def _tidy(self) -> None:
        for change in self.changes:
            remove_staging(change.folder, change.after, self._staging)

    def _forget(self) -> None:
        with suppress(FileNotFoundError):
            (self._pending / _INTENT).unlink()
            sync(self._pending)
        remove_folder(self._pending)


def _copies(pending: Path, number: int) -> tuple[Path, Path]:
    """The folders for a change's files before and after. The first's are named as in a receipt."""
    return pending / f"before{number or ''}", pending / f"after{number or ''}"


def _reversal(change: FolderChange) -> tuple[Files, list[str]]:
    """The edits that take out whatever has been made of a change, and the paths where none can."""
    edits, conflicts = {}, []
    with tempfile.TemporaryDirectory(prefix="council-") as scratch:
        repo = PrivateRepo(Path(scratch))
        for path, file in read_files(change.folder, change.after).items():
            try:
                if (restored := merge(repo, change.after[path], file, change.before[path])) != file:
                    edits[path] = restored
            except Conflict:
                conflicts.append(path)
    blocked = obstructed(change.folder, edits)
    return {path: file for path, file in edits.items() if path not in blocked}, conflicts + blocked


def _settle(root: Path, notify: Notify) -> Settled | None:
    if (transaction := _Transaction.read(root)) is None:
        return None
    # If every file was replaced, the user may have seen that and built on it.
    if complete := transaction.is_complete():
        transaction.commit()
    else:
        transaction.roll_back(notify)
    state = "complete" if complete else "rolled back"
    notify(f"The {transaction.name} in {root} was cut off, and is now {state}.")
    return Settled(transaction.receipt.job, paths_of(root, transaction.changes), complete != transaction.undo)


def paths_of(root: Path, changes: Sequence[FolderChange]) -> list[str]:
    """The changed files' paths. Those in the checkout are given from its top."""
    files = (change.folder / path for change in changes for path in change.after)
    return sorted(str(file.relative_to(root) if file.is_relative_to(root) else file) for file in files)
