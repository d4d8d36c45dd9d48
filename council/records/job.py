"""A job as submitted, and how its strategy ended it."""

from datetime import datetime
from typing import Any, ClassVar, Literal

from pydantic import JsonValue

from council.errors import ExitCode
from council.records.attachment import Attachment
from council.records.ballot import Debrief, Disagreement, Judging, OfferedTests
from council.records.base import Record, Value
from council.records.project import Patch, Project
from council.records.retention import Retention
from council.records.review import Change, Finding, Unread
from council.records.roster import Member, ModelFacts
from council.records.vote import Vote

FLEET = "fleet"
"""The pool of every `council worker`."""

FinalStatus = Literal["done", "undecided", "failed", "cancelled"]
JobStatus = Literal["queued", "running", "waiting", FinalStatus]


class Limits(Value):
    """A job's budgets and caps."""

    budget_tokens: int
    """0 is no limit."""
    max_children: int
    max_concurrency: int
    max_steps: int
    leg_minutes: float
    verify_minutes: float
    max_steps_given: bool = False
    """The user chose `max_steps`, so it is neither scaled nor extended."""
    budget_usd: float | None = None
    deadline: float | None = None
    """Seconds from submission, less any spent parked at a gate."""


class Plan(Value):
    """The legs that a strategy cannot do without. Children and tokens are kept for them."""

    members: int
    arbiters: int = 0
    arbiter_tokens: int = 0
    """What the arbiters may need in all. No more than a quarter of the budget is held back."""
    arbiter_usd: float = 0
    """The most that those tokens could cost, under a budget in dollars."""

    @property
    def children(self) -> int:
        return self.members + self.arbiters


class Replay(Value):
    """What a replay takes from the job that it replays, and what it runs again."""

    job: str
    legs: dict[str, str | None]
    """The legs to run again, each with the model to use instead of its own.

    Any other is reused unless its inputs have changed.
    """
    chain: tuple[str, ...] = ()
    """Every model that the main model's name stood for."""
    sources: dict[str, str] = {}
    """For legs that `job`, itself a replay, never reached: the earlier job that has each."""
    resumed: tuple[str, ...] = ()
    """Those of `legs` that go on from their last step. The others start again."""
    winners: tuple[str, ...] = ()
    """The legs that won tasks and phases under format 1's rules, by which today's may not go."""
    reusable: tuple[str, ...] = ()
    """The legs of members and arbiters that have run, and are not in `legs`."""

    def source_of(self, leg_id: str) -> str:
        return self.sources.get(leg_id, self.job)


class JobSpec(Record):
    """Everything about a job that is fixed at submission. Workers need nothing else to run it."""

    id: str
    created: datetime
    origins: tuple[str, ...]
    """Digests of who submitted it, from where and for which repository: to find "your last job from here"."""
    pool: str
    """Whose workers run it: the fleet's, or those of one embedded environment."""
    toolchain: dict[str, str] = {}
    """In an embedded one: PATH, VIRTUAL_ENV and their like, as they were where it was submitted."""
    submitted_by: str | None = None
    strategy: str
    params: dict[str, JsonValue] = {}
    task: str
    attachments: tuple[Attachment, ...] = ()
    members: tuple[Member, ...]
    judges: tuple[Member, ...] = ()
    others: tuple[Member, ...] = ()
    """Whoever else the parameters seat, such as a critic or the rosters of a flow's phases."""
    main: str | None = None
    main_chain: tuple[str, ...] = ()
    """Every model that the name of `main` stood for."""
    max_retention: Retention = "unknown"
    models: dict[str, ModelFacts] = {}
    limits: Limits
    plan: Plan
    seed: int
    project: Project | None = None
    start: Patch = Patch()
    """Members start from the snapshot plus this."""
    follows: str | None = None
    """The job that `--from` named."""
    debrief: Debrief | None = None
    """What that job's judges said of the candidate, and its rivals."""
    change: Change | None = None
    """What a review reads."""
    task_file: str | None = None
    """The list that a `tasks` job works through: relative to the repository, or absolute if outside it."""
    lock: str | None = None
    """A digest of where that list is. One live job at a time may hold it."""
    verify: str | None = None
    verify_files: str | None = None
    verify_retries: int = 0
    protect: tuple[str, ...] = ()
    dry_run: bool = False
    replay: Replay | None = None

    @property
    def has_shortcuts(self) -> bool:
        """Whether members start beside the base's run, tests run apart, and patches are stored as deltas.

        Workers of formats 1 and 2 know none of that, and may share a job of their format.
        """
        return self.format >= 3

    @property
    def repository(self) -> str | None:
        return self.project.checkout if self.project else None

    @property
    def base_project(self) -> Project | None:
        """The repository as it is without the change under review, whose own rules count for nothing."""
        if self.project and self.change:
            return self.project.model_copy(update={"snapshot": self.change.base})
        return self.project

    @property
    def blobs(self) -> set[str]:
        """The chunks that Redis must keep for it."""
        holders: list[Project | Attachment | None] = [self.project, self.base_project, *self.attachments]
        return {digest for each in holders if each for digest in each.blobs}

    @property
    def own_main(self) -> tuple[str, ...]:
        return self.main_chain or ((self.main,) if self.main else ())

    @property
    def seats(self) -> tuple[Member, ...]:
        return (*self.members, *self.judges, *self.others)

    @property
    def all_models(self) -> list[str]:
        """Every model that the job names. Of a chain, only the first choice is listed."""
        replaying = self.replay.legs.values() if self.replay else ()
        named = [*(seat.model for seat in self.seats), self.main, *replaying]
        return list(dict.fromkeys(filter(None, named)))


class Gate(Record):
    """A question that a job has put to a person."""

    key: str
    question: str
    about: str
    """A digest of what is being approved. A replay keeps an approval only for the very same thing."""
    approved: bool | None = None


class Outcome(Record):
    """What a strategy returns."""

    JOURNAL_PREFIX: ClassVar[str] = "standing:"

    status: FinalStatus
    reason: str
    exit_code: ExitCode
    answer: str | None = None
    patch: Patch | None = None
    """What `apply` applies."""
    winner: str | None = None
    twins: tuple[str, ...] = ()
    """The other legs that offered exactly what the winner did."""
    decided_by: str | None = None
    reviewed: bool | None = None
    """Whether a judge accepted the winning patch as doing the task."""
    ranking: tuple[str, ...] = ()
    """The candidates' legs, best first as far as anything told them apart."""
    offered_tests: tuple[OfferedTests, ...] = ()
    judging: Judging | None = None
    disagreements: tuple[Disagreement, ...] = ()
    findings: tuple[Finding, ...] = ()
    """A review's: the upheld first, and the most serious first among those."""
    unread: tuple[Unread, ...] = ()
    unfinished: bool | None = None
    """Whether a review has failed to read, run or judge something."""
    vote: Vote | None = None
    verified: bool | None = None
    """Of `patch`, where that is not simply the winner's."""
    interrupted: bool = False
    """Its strategy could not run to its end, so a replay has work to do even if no leg failed."""

    @classmethod
    def done(cls, reason: str, **more: Any) -> "Outcome":
        return cls(status="done", reason=reason, exit_code=ExitCode.DONE, **more)

    @classmethod
    def undecided(cls, reason: str, **more: Any) -> "Outcome":
        return cls(status="undecided", reason=reason, exit_code=ExitCode.NEEDS_PERSON, **more)

    @classmethod
    def late(cls, so_far: "Outcome | None" = None) -> "Outcome":
        """The outcome of a job past its deadline, keeping whatever its strategy had arrived at."""
        late = cls.undecided("The job reached its deadline. Its work so far is kept.", interrupted=True)
        if so_far is None:
            return late
        reason = f"{late.reason} {so_far.reason}"
        return so_far.model_copy(
            update={"status": late.status, "exit_code": late.exit_code, "reason": reason, "interrupted": True}
        )

    @classmethod
    def failed(cls, reason: str, exit_code: ExitCode = ExitCode.AGENTS_FAILED, **more: Any) -> "Outcome":
        return cls(status="failed", reason=reason, exit_code=exit_code, **more)
