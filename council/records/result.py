"""A job as users see it: the Python client's return values and the shape of `--json`."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue, computed_field

from council.errors import CouncilError, ExitCode
from council.records.attachment import AttachmentSummary
from council.records.ballot import Disagreement, Evidence, Experiment, Judging, OfferedTests, Verdict
from council.records.base import Record, Value
from council.records.choice import Choice
from council.records.failure import Failure, Limit
from council.records.job import Gate, JobStatus, Limits
from council.records.leg import LegKind, Resource
from council.records.phase import Phase
from council.records.project import CommandResult, FileChange, Merged, Narrowing, Patch, Report
from council.records.retention import Retention
from council.records.review import Excerpt, Finding, Unread
from council.records.roster import Tier
from council.records.tasks import TaskResult
from council.records.usage import Usage
from council.records.vote import Vote


class Attempt(Value):
    """One run of a leg on one model."""

    model: str
    failure: Failure | None = None
    error: str | None = None
    usage: Usage = Usage()
    worker: str | None = None
    patch: str | None = None
    effort: str | None = None
    """The thinking level that it ran at, if one was asked for: the nearest that the model has."""
    retention: Retention | None = None
    """None if it never reached its model."""


class Skip(Value):
    """A model of a chain that a leg passed over, at no cost."""

    model: str
    reason: str


class Leg(Value):
    """One piece of work in a job: a member's, an arbiter's or a command's."""

    id: str
    kind: LegKind = "member"
    member: str | None = None
    harness: str | None = None
    role: str | None = None
    tier: Tier | None = None
    status: Literal["queued", "running", "done", "failed", "cancelled"] = "done"
    failure: Failure | None = None
    error: str | None = None
    answer: str | None = None
    """Its patch where the strategy asked for code, else its text."""
    text: str | None = None
    """Its final reply, if it gave a whole one."""
    data: JsonValue = None
    """The JSON in that reply, if it was under a contract."""
    blameless: bool = Field(False, exclude=True)
    limit: Limit | None = Field(None, exclude=True)
    built_on: bool = False
    """It stopped early, but a later member's leg has taken up what it left."""
    cut_short: Resource | None = None
    """It ended after being told to wrap up, as it was almost out of this."""
    paused: bool = False
    """It was paused between steps, and has more to do."""
    merged: Merged | None = Field(None, exclude=True)
    excerpts: tuple[Excerpt | None, ...] = Field((), exclude=True)
    patch: Patch = Field(Patch(), exclude=True)
    files: tuple[FileChange, ...] = ()
    verified: bool | None = None
    evidence: Evidence | None = None
    verdict: Verdict | None = None
    experiments: tuple[Experiment, ...] = ()
    """What an arbiter ran on the candidates."""
    result: CommandResult | None = None
    report: Report | None = Field(None, exclude=True)
    narrowing: Narrowing | None = Field(None, exclude=True)
    attempts: tuple[Attempt, ...] = ()
    skipped: tuple[Skip, ...] = ()
    recovery_skipped: str | None = None
    takeovers: int = 0
    """How often it lost its worker and went on elsewhere."""
    resumed_from: str | None = None
    """In a replay, the job in which it had stopped, and from whose last step it went on."""
    reused_from: str | None = None
    """The earlier job that paid for it."""

    def as_text(self) -> "Leg":
        """A copy that offers its reply alone, whatever tree it started from or left."""
        return self.model_copy(update={"patch": Patch(), "files": ()})

    @property
    def ending(self) -> str:
        """How it ended, in a word or two; or its status, if it has not."""
        return self.failure or (f"cut short ({self.cut_short})" if self.cut_short else self.status)

    @property
    def can_go_on(self) -> bool:
        """Whether it stopped through no fault of its member, so that a replay goes on from its last step."""
        if self.failure is None:
            return self.cut_short is not None
        return self.kind != "command" and (self.blameless or not self.failure.is_members_fault)

    @property
    def verification(self) -> str:
        """How it fared under the verify command, in a few words."""
        if not self.verified:
            passed_once = self.evidence and self.evidence.result and self.evidence.result.passed
            if not passed_once:  # Format 1 stored `verified: false` for a pass that was set aside.
                return "untested" if self.verified is None else "failed"
        standing = self.evidence.standing if self.evidence else None
        how = {"own-checks": " with its own checks", "weakened": " with weakened checks"}
        return "passed" + how.get(standing or "", "")

    @property
    def usage(self) -> Usage:
        return sum((attempt.usage for attempt in self.attempts), Usage())


class JobSummary(Record):
    """A job as lists show it."""

    id: str
    created: datetime
    strategy: str
    task: str
    status: JobStatus
    tokens: int
    """Spent against the budget."""
    cost_usd: float | None = None
    """None if any request's price is unknown."""
    repository: str | None = None
    """Its root where the job was submitted."""
    submitted_by: str | None = None
    needs_approval: bool = False
    """A gate is open, though other work may still be running."""
    stalled: str | None = None
    """Why no worker can go on with it. Only the HTTP API looks into that."""

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running", "waiting")

    @property
    def at_rest(self) -> bool:
        """Nothing more happens unless a person acts."""
        return self.status not in ("queued", "running")


class Job(JobSummary):
    """A job as it stands: its result if it has one, its legs, and what it has spent."""

    attachments: tuple[AttachmentSummary, ...] = ()
    reason: str | None = None
    exit_code: ExitCode | None = None
    answer: str | None = None
    patch: Patch | None = Field(None, exclude=True)
    winner: str | None = None
    twins: tuple[str, ...] = ()
    decided_by: str | None = None
    reviewed: bool | None = None
    """Whether a judge accepted the winning patch as doing the task; None where that does not apply."""
    verified: bool | None = None
    """Whether the winner passed the verify command; None if it is untested."""
    interrupted: bool = False
    """Its deadline, or trouble with a worker, kept its strategy from running to the end."""
    ranking: tuple[str, ...] = ()
    offered_tests: tuple[OfferedTests, ...] = ()
    """What `apply --with-tests` adds to the winner."""
    judging: Judging | None = None
    disagreements: tuple[Disagreement, ...] = ()
    findings: tuple[Finding, ...] = ()
    """A review's: the upheld first, and the most serious first among those."""
    unread: tuple[Unread, ...] = ()
    unfinished: bool | None = None
    """Whether a review has failed to read, run or judge something."""
    vote: Vote | None = None
    phases: tuple[Phase, ...] = ()
    tasks: tuple[TaskResult, ...] = ()
    gates: tuple[Gate, ...] = ()
    warnings: tuple[str, ...] = ()
    usage: Usage
    usage_by_tier: dict[str, Usage] = {}
    """Empty if no leg has a tier. Otherwise those without one are under `none`."""
    children: int
    limits: Limits
    max_retention: Retention = "unknown"
    retention: Retention | None = None
    """The least private class among the models that it used."""
    seed: int
    replay_of: str | None = None
    follows: str | None = None
    """The job that it follows up."""
    choices: tuple[Choice, ...] = ()
    """What the user has applied and taken back, oldest first."""
    legs: tuple[Leg, ...]
    commands: tuple[Leg, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def order(self) -> tuple[str, ...]:
        """Every leg's id as views list them: the winner, then the ranking, then the rest."""
        ids = dict.fromkeys(leg.id for leg in self.legs)
        return tuple(leg for leg in dict.fromkeys([self.winner or "", *self.ranking, *ids]) if leg in ids)

    def leg(self, leg_id: str) -> Leg:
        """A leg or a command, by its id."""
        work = {leg.id: leg for leg in (*self.legs, *self.commands)}
        if leg_id not in work:
            raise CouncilError(
                f"Job {self.id} has no leg {leg_id!r}. It has: {', '.join(work) or 'none yet'}."
            )
        return work[leg_id]


class Event(Record):
    """One thing that happened in a job."""

    id: str
    """Pass it as `after` to go on from here."""
    kind: str
    """A job's: note, warning, waiting or ended.

    A leg's: skipped, queued, started, step, delayed, recovered, lost, handed-over, reused or finished.
    """
    text: str = ""
    leg: str | None = None
    model: str | None = None
    worker: str | None = None
    step: int = 0
    tokens: int = 0


class Worker(Record):
    """What a live worker says of itself."""

    id: str
    pool: str
    version: str
    providers: tuple[str, ...]
    slots: int
    """Of all its processes together."""
    processes: int = 1
    busy: int
    jobs: int
    """How many it coordinates. These hold no slot."""
    sandbox: bool
    retention: dict[str, Retention] = {}
    """What its own config says of the models that it can reach."""
    mcp: tuple[str, ...] = ()
    """The names of its MCP servers."""
    harnesses: dict[str, tuple[str, ...]] = {}
    """The outside agents that it can run, each with the providers that it can run it on."""
