"""A `tasks` job's file, with the boxes of finished tasks ticked or cleared again."""

import json
from collections.abc import Callable, Collection
from pathlib import Path

from council.errors import CouncilError
from council.records.job import JobSpec
from council.repo.delivery.apply import Rewrite
from council.repo.delivery.transaction import FolderChange
from council.repo.edits import read_file
from council.tasklist import parse, tick


class TaskFile:
    """The user's copy of a job's task file."""

    def __init__(self, spec: JobSpec, root: Path, notify: Callable[[str], None]) -> None:
        self.name = spec.task_file or ""
        self._file = (root / self.name).resolve()  # So that a link to it stays a link.
        inside = self._file.is_relative_to(root.resolve())
        self.path = self._file.relative_to(root.resolve()).as_posix() if inside else None
        """From the top of the repository, if it lies there."""
        self._tasks = parse(spec.task, self.name)
        self._notify = notify

    def ticked(self, content: bytes, ids: Collection[str]) -> bytes:
        tasks = [task for task in self._tasks if task.id in ids]
        return _bytes(tick(_text(content), tasks, self._tasks).text)

    def ticking(self, ids: Collection[str]) -> Rewrite | None:
        """The change that ticks these tasks, or None if no box would change."""
        return self._rewrite(ids, done=True)

    def unticking(self, note: str) -> Rewrite | None:
        """Takes back the rewrite that had this note, and no tick of the user's own."""
        return self._rewrite(json.loads(note), done=False)

    def _rewrite(self, ids: Collection[str], *, done: bool) -> Rewrite | None:
        try:
            before = read_file(self._file.parent, self._file.name)
        except OSError as error:
            raise CouncilError(f"{self._file}: {error.strerror}, so nothing was changed.") from None
        if before is None:
            self._notify(f"warning: {self._file} is gone, so no box is changed.")
            return None
        tasks = [task for task in self._tasks if task.id in ids]
        after = tick(_text(before.content), tasks, self._tasks, done=done)
        for task in after.missing:
            self._notify(
                f"warning: no box in {self.name} is surely that of {task.title!r}. Change it by hand."
            )
        note = json.dumps([task.id for task in after.changed])
        name, ticked = self._file.name, before._replace(content=_bytes(after.text))
        change = FolderChange(self._file.parent, {name: before}, {name: ticked})
        return Rewrite(change, note) if after.changed else None


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
