"""What the stored jobs say of each model: the shape of `council stats --json`."""

import math
from statistics import NormalDist

from council.records.base import Record, Value


def wilson_interval(count: float, out_of: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a share."""
    z_squared = NormalDist().inv_cdf(0.975) ** 2
    middle = (count + z_squared / 2) / (out_of + z_squared)
    margin = math.sqrt(z_squared * (count * (1 - count / out_of) + z_squared / 4)) / (out_of + z_squared)
    return middle - margin if count else 0.0, middle + margin if count < out_of else 1.0


class Rate(Value):
    """A share, with its 95% interval."""

    count: int
    out_of: int
    rate: float
    low: float
    high: float
    """With `low`, the 95% Wilson interval."""

    @classmethod
    def of(cls, count: int, out_of: int) -> "Rate":
        low, high = wilson_interval(count, out_of)
        return cls(count=count, out_of=out_of, rate=count / out_of, low=low, high=high)


class ModelStats(Value):
    """How one model has done as a member."""

    model: str
    entries: int
    """Seats that it has filled in judged jobs."""
    failed: int
    """Entries that ended in a failure, such as the provider's or a cap."""
    passed: Rate | None
    """Of the entries in jobs with a verify command; None if there were none."""
    won: Rate
    cost_usd: float | None
    """Of all its entries, won or lost. None when any request's price is unknown."""
    cost_per_win_usd: float | None
    sufficed: Rate | None = None
    """Of its entries in `compete` jobs whose patch the user kept: those that wrote that patch unaided."""


class JudgeStats(Value):
    """How one model has done as a judge."""

    model: str
    consistent: Rate
    """The ballots that had the same winner in both orders."""


class PickStats(Value):
    """What became of one judge's picks, in the jobs from which the user applied a patch."""

    model: str
    kept: Rate
    overruled: int
    """The user kept another patch."""
    undone: int
    """The user kept none."""


class Stats(Record):
    """The figures for every model, over the stored jobs."""

    jobs: int
    models: tuple[ModelStats, ...]
    """By the low end of the win rate, best first."""
    judges: tuple[JudgeStats, ...]
    picks: tuple[PickStats, ...] = ()
    first_sufficed: Rate | None = None
    """Of the `compete` jobs whose patch the user kept: those whose first member wrote it unaided."""
