"""The progress of a flow's phases."""

from typing import ClassVar, Literal, Self

from council.records.ballot import Judging
from council.records.base import Record
from council.records.vote import Vote

UNFINISHED = ("pending", "running", "waiting")
"""In the order in which a phase goes through them."""


class Phase(Record):
    """How far one phase of a flow has come."""

    JOURNAL_PREFIX: ClassVar = "phase:"

    id: str
    place: int
    """Phases are listed in this order, each after those that it needs."""
    strategy: str
    status: Literal[
        "pending", "running", "waiting", "done", "undecided", "failed", "rejected", "blocked", "cancelled"
    ] = "pending"
    reason: str | None = None
    answer: str | None = None
    winner: str | None = None
    twins: tuple[str, ...] = ()
    decided_by: str | None = None
    reviewed: bool | None = None
    judging: Judging | None = None
    vote: Vote | None = None
    approved: bool | None = None
    """What a person said at its gate."""

    @property
    def progress(self) -> int:
        return UNFINISHED.index(self.status) if self.status in UNFINISHED else len(UNFINISHED)

    @property
    def passed(self) -> bool:
        """Whether other phases may build on it."""
        return self.status == "done" or bool(self.approved)

    def once_job_ended(self) -> Self:
        return self.model_copy(update={"status": "cancelled"}) if self.status in UNFINISHED else self
