"""What goes to an arbiter, and what comes back."""

from council.records.base import Record, Value
from council.records.project import CommandResult, Patch


class Evidence(Record):
    """What was checked of a candidate. Nothing here comes from the member's own word."""

    verified: bool | None = None
    result: CommandResult | None = None
    notes: tuple[str, ...] = ()
    """Further findings, a sentence each, for the ballot and the user. They name no member."""
    support: float | None = None
    """From cross-testing, 0 to 1: how far other candidates and their tests bear it out."""


class Candidate(Value):
    leg: str
    """Never shown to the arbiter."""
    text: str = ""
    patch: Patch | None = None
    facts: tuple[str, ...] = ()
    """What council itself established, shown above the candidate."""


class Judgment(Value):
    """One reading of one ballot in one order, unmasked."""

    order: tuple[str, ...]
    winner: str
    reason: str
    ranking: tuple[str, ...] = ()
    """Best first, as far as the judge chose to rank."""


class Consistency(Value):
    ballots: int = 0
    same: int = 0
    """How many of them had the same winner in both orders."""


class Verdict(Value):
    """What one judge concluded from all of its judgments."""

    finalists: tuple[str, ...]
    """The winner, or the candidates that the judge could not separate."""
    reason: str
    judgments: tuple[Judgment, ...]
    consistency: Consistency = Consistency()


class JudgeVote(Value):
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
