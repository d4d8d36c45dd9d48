"""Tokens and money: what was used, and what a request could cost."""

import math
from typing import NamedTuple

from pydantic import field_serializer, field_validator

from council.records.base import Value

NANODOLLARS = 10**9
"""In a dollar. The ledger counts in whole ones, so that its sums are exact."""


def nanodollars(dollars: float) -> int:
    """Dollars as whole nanodollars. It rounds up, but not for the last bits of a float."""
    return math.ceil(round(dollars * NANODOLLARS, 3))


class Quote(NamedTuple):
    """The most that a request can cost, in nanodollars."""

    whole_input: int
    output_token: int

    def with_output(self, tokens: int) -> int:
        return self.whole_input + tokens * self.output_token

    def likely_input(self, uncached: int, whole: int) -> int:
        """The input's cost if only `uncached` of `whole` tokens miss the cache. A hit costs a tenth."""
        return self.whole_input * (9 * min(uncached, whole) + whole) // (10 * max(1, whole))


_COUNTS = ("input", "output", "cache_read", "cache_write", "requests")


class Usage(Value):
    """The tokens and the cost of one or more requests."""

    input: int = 0
    """Uncached input tokens."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    requests: int = 0
    cost_usd: float | None = 0.0
    """None when any request's price is unknown."""
    estimated: bool = False
    """Some request's usage never arrived, and it was charged as reserved."""
    unconfirmed: int = 0
    """The most that requests cancelled in flight may have cost beyond the counts. The budget bears it."""
    unknown: bool = False
    """An unmetered member's usage is missing from the counts. If that is all of it, they are null in JSON."""

    @field_serializer(*_COUNTS, when_used="json")
    def _null_if_unknown(self, count: int) -> int | None:
        return None if self.unknown and not self.requests else count

    @field_validator(*_COUNTS, mode="before")
    @classmethod
    def _nothing_counted(cls, count: object) -> object:
        return 0 if count is None else count

    @property
    def spent(self) -> int:
        """What counts against the token budget, besides `unconfirmed`."""
        return self.input + self.cache_write + self.output

    @property
    def caveat(self) -> str | None:
        """Why these figures may differ from the provider's bill."""
        if self.unconfirmed:
            return f"Requests cancelled in flight may have used up to {self.unconfirmed:,} tokens more."
        return "Some requests reported no usage and were charged as reserved." if self.estimated else None

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
            requests=self.requests + other.requests,
            cost_usd=None
            if self.cost_usd is None or other.cost_usd is None
            else self.cost_usd + other.cost_usd,
            estimated=self.estimated or other.estimated,
            unconfirmed=self.unconfirmed + other.unconfirmed,
            unknown=self.unknown or other.unknown,
        )
