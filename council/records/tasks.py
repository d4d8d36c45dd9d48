"""The tasks of a task file, and what became of each."""

from collections.abc import Iterable
from typing import ClassVar, Literal, Self

from pydantic import Field

from council.errors import ExitCode
from council.records.base import Record, Value
from council.records.project import Patch

UNFINISHED = ("pending", "running", "unapproved")
"""In the order in which a task goes through them."""


class Task(Value):
    """One entry of a task file."""

    id: str
    """Its `id` line, or else its title in lower case with dashes. Unique in its file."""
    title: str
    text: str = ""
    """The free text under the title."""
    needs: list[str] = []
    """Ids. A name that fits no task, or several, is kept as typed, and `problems` reports it."""
    files: list[str] = []
    """Paths or globs that it may change. None listed: any."""
    verify: str | None = None
    difficulty: str | None = None
    """In lower case."""
    serialize: bool = False
    """Never run beside another task."""
    strategy: str | None = None
    done: bool = False
    started: bool = False
    """Its box is `[-]`, and so still open."""
    steps: dict[str, str] = {}
    """The open boxes in its text, which are ticked with it: their marks by title."""
    part_of: str | None = None
    """The title of the ticked task that it was left open under."""
    line: int = 0
    """Where its box is, counted from 1."""


class Blocker(Value):
    """A defect for which a reviewer fails a change."""

    file: str
    line: int | None
    issue: str
    consequence: str

    def __str__(self) -> str:
        where = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{where}: {self.issue} ({self.consequence})"


class Review(Value):
    """A reviewer's verdict on one round of a task."""

    leg: str
    verdict: Literal["pass", "fail"]
    blockers: tuple[Blocker, ...] = ()
    notes: str = ""
    malformed: bool = False
    """The reply was no verdict, which fails the review. `notes` says what was wrong with it."""


class TaskResult(Record):
    """How far one task of a list has come."""

    JOURNAL_PREFIX: ClassVar = "task:"

    id: str
    title: str
    place: int
    """Among the file's tasks, from 0."""
    status: Literal[
        "pending", "running", "unapproved", "done", "broken", "blocked", "waiting", "skipped", "stopped"
    ] = "pending"
    """broken: it was done, but fails its verify command after a later task.
    waiting: a task that it needs is not done. skipped: it was ticked already. stopped: the job ended."""
    reason: str | None = None
    exit_code: ExitCode | None = None
    rounds: int = 0
    """While it runs, the round that it is in. `reason` is then why the one before failed."""
    leg: str | None = None
    """The last leg that offered a patch for it."""
    twins: tuple[str, ...] = ()
    """The other legs that offered exactly that patch."""
    reviews: tuple[Review, ...] = ()
    reviewed: bool | None = None
    """Whether a judge or a reviewer accepted its patch."""
    files: tuple[str, ...] = ()
    """What it changed, once it is done."""
    landed: int | None = None
    """From 1, in the order in which tasks were done."""
    tree: Patch | None = Field(None, exclude=True)
    """Once it is done: its change and those of every task that landed before it."""

    @property
    def progress(self) -> int:
        if self.status in UNFINISHED:
            return UNFINISHED.index(self.status)
        return len(UNFINISHED) + (self.status == "broken")

    def once_job_ended(self) -> Self:
        stopped = {"status": "stopped", "reason": "The job ended first.", "tree": None, "files": ()}
        return self.model_copy(update=stopped) if self.status in UNFINISHED else self


def landed(tasks: Iterable[TaskResult]) -> list[TaskResult]:
    """The tasks that are done or broken, each after those whose changes its tree holds."""
    return sorted((task for task in tasks if task.landed), key=lambda task: task.landed or 0)
