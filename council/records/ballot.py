"""What goes to an arbiter, and what comes back."""

from council.records.base import Record, Value
from council.records.project import CommandResult, Patch


class Evidence(Record):
    """What was checked of a candidate. Nothing here comes from the member's own word."""

    verified: bool | None = None
    result: CommandResult | None = None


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


class Verdict(Value):
    """What one judge concluded from all of its judgments."""

    finalists: tuple[str, ...]
    """The winner, or the candidates that the judge could not separate."""
    reason: str
    judgments: tuple[Judgment, ...]
