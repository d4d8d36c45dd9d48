"""What goes to an arbiter, and what comes back."""

from typing import Literal

from pydantic import JsonValue

from council.records.base import Record, Value
from council.records.project import CommandResult, Patch

Standing = Literal["clean", "altered", "partial", "own-checks", "weakened"]
"""How a patch passes. What that is worth depends on whether the base passes too.

clean: it passes, with the base's copies of the checks too. altered: the same, but it removes or rewrites
some. partial: it fails, yet fixes tests and breaks none. own-checks: it passes only with its own copies.
weakened: it passes by switching checks off.
"""


class Comparison(Value):
    """Single tests, against the base's run."""

    fixed: tuple[str, ...] = ()
    newly_failing: tuple[str, ...] = ()
    still_failing: tuple[str, ...] = ()
    newly_skipped: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


class CrossTest(Value):
    """How a candidate did on one candidate's tests, or on the tester's."""

    author: str
    passed: int
    total: int
    failing: tuple[str, ...] = ()
    whole_command: bool = False
    """The runner reports no single tests, so the command counts as one."""
    independent: bool = False
    """Their author is the tester, which saw no patch."""


class OfferedTests(Value):
    """Test files of another leg, all of whose tests the winner passed."""

    leg: str
    files: tuple[str, ...]


class Experiment(Value):
    """A command that a judge ran on a fresh copy of each candidate."""

    command: str
    results: dict[str, CommandResult]
    """By leg."""


class Evidence(Record):
    """What was checked of a candidate. Nothing here comes from the member's own word."""

    verified: bool | None = None
    result: CommandResult | None = None
    standing: Standing | None = None
    """None if it failed, or nothing was run."""
    comparison: Comparison | None = None
    base_passed: bool | None = None
    """Whether the verify command passes without any patch."""
    fails_without_fix: bool | None = None
    """Whether its new and changed tests fail on the base's code. None if it has none, or that is unknown."""
    narrowed: bool = False
    """Only the tests in question were run again with the base's copies of the checks."""
    defuses: bool = False
    """Its changes to the checks would let the base's code pass in place of the work."""
    outputs: dict[str, str] = {}
    """Excerpts of the runs that failed, by title. The patch's own code wrote them."""
    cross_outputs: dict[str, str] = {}
    """The same for other candidates' tests, whose code had a hand in them."""
    flaky: bool = False
    """It passed only on a retry."""
    cross_tests: tuple[CrossTest, ...] = ()
    flags: tuple[str, ...] = ()
    """Those of the notes that call for a second look."""
    notes: tuple[str, ...] = ()
    """Further findings, a sentence each, for the ballot and the user. They name no member."""
    support: float | None = None
    """From cross-testing, 0 to 1: how far other candidates and their tests bear it out."""


class Candidate(Value):
    """One entry of a ballot: an answer or a patch, with what is known of it."""

    leg: str
    """Never shown to the arbiter."""
    text: str = ""
    patch: Patch | None = None
    facts: tuple[str, ...] = ()
    """What council itself established, shown above the candidate."""
    findings: dict[str, JsonValue] = {}
    """The data that `facts` puts into words. If given, it stands for them in the leg's digest."""
    outputs: dict[str, str] = {}
    """What commands printed on its tree, by title. The judge is told not to trust it."""
    cross_outputs: dict[str, str] = {}
    """What other candidates' tests printed there. It stands outside the candidate, not being its own."""
    inherited: tuple[str, ...] = ()
    """The files of `patch` that are as its member found them, such as an earlier task's."""
    place: tuple[str, int] | None = None
    """In a review, the file and line that it is about."""


class Judgment(Value):
    """One reading of one ballot in one order, unmasked."""

    order: tuple[str, ...]
    winner: str | None
    """None if the judge refused them all."""
    reason: str
    ranking: tuple[str, ...] = ()
    """Best first, as far as the judge chose to rank."""
    disagreements: dict[str, str] | None = None
    """By leg, where each other answer contradicts the winner. None if the judge did not say."""
    upheld: tuple[str, ...] | None = None
    """In a review, which has no winner: the findings that stand."""
    reasons: dict[str, str] = {}
    """In a review, for single findings."""
    same: tuple[tuple[str, ...], ...] = ()
    """In a review, the findings that the judge takes for one defect."""


class Consistency(Value):
    """How often a judge's verdict has not depended on the ballot's order."""

    ballots: int = 0
    same: int = 0
    """How many of them had the same winner in both orders."""


class Verdict(Value):
    """What one judge concluded from all of its judgments."""

    finalists: tuple[str, ...]
    """The winner, or the candidates that the judge could not separate. Empty if it refused them all.

    In a review, the findings that it upholds.
    """
    reason: str
    judgments: tuple[Judgment, ...]
    consistency: Consistency = Consistency()


class JudgeVote(Value):
    """One judge's part in a panel's decision."""

    leg: str
    weight: float
    finalists: tuple[str, ...]
    reason: str
    dissents: bool
    """It ruled the winner out."""


class Judging(Value):
    """How far a job's judges agreed."""

    judgments: int
    """Readings of a ballot that held the winner; without a winner, all readings."""
    agreeing: int
    """Those that chose the winner."""
    votes: tuple[JudgeVote, ...]


class Disagreement(Value):
    """Where another member's answer differs from the chosen one."""

    leg: str
    text: str
    by_judge: bool
    """The judge put it so. Otherwise it is only how that answer opens."""


class Rival(Value):
    """Another leg's patch."""

    leg: str
    patch: Patch
    verification: str
    """How it fared under the verify command, in a few words."""


class Debrief(Value):
    """The judges' words and experiments, and the other patches. It names legs, as the judges' reasons do."""

    own: tuple[str, ...] = ()
    """The legs that offered the patch that is worked on."""
    reasons: tuple[str, ...] = ()
    experiments: tuple[Experiment, ...] = ()
    rivals: tuple[Rival, ...] = ()
    others: tuple[str, ...] = ()
    """Every other member's leg, so that none need be named."""
