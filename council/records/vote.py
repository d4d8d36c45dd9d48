"""The result of a vote among members."""

from typing import Literal

from council.records.base import Value


class Position(Value):
    """One member's valid vote."""

    leg: str
    vote: str
    result: str
    confidence: float | None = None
    stance: Literal["approve", "reject", "revise"] | None = None
    earlier: tuple[str, ...] = ()
    """If its member changed its mind: its votes in the rounds before."""


class Vote(Value):
    """The tally, the choice that carried if one did, and each voter's position."""

    outcome: Literal["winner", "tie", "no_consensus", "invalid_outputs"]
    tally: dict[str, int]
    choice: str | None = None
    """The winning vote."""
    positions: tuple[Position, ...] = ()
    dissent: tuple[Position, ...] = ()
    invalid: tuple[str, ...] = ()
    """The legs whose replies were set aside."""
    failed: tuple[str, ...] = ()
    """The legs that ended with no reply, as when their provider failed."""
