"""From scored trials to each arm's figures. Tasks are the sample: a task's repeats are averaged first."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from council.records.base import Record, Value
from council.records.stats import wilson_interval
from council.records.usage import Usage

RESAMPLES = 2000


class TrialResult(Value):
    """How one arm did on one task, once."""

    task: str
    arm: str
    repeat: int
    job: str
    solved: bool
    decided_by: str | None
    candidates: dict[str, bool]
    """Whether each leg's patch passed the hidden check."""
    usage: Usage
    seconds: float

    @property
    def floor(self) -> float:
        return fmean(self.candidates.values()) if self.candidates else 0.0

    @property
    def ceiling(self) -> bool:
        return self.solved or any(self.candidates.values())


class Estimate(Value):
    """A figure, with its 95% interval if there is one."""

    value: float
    interval: tuple[float, float] | None = None
    """95%. None where the tasks show no spread to estimate it from."""


class ArmFigures(Value):
    """One arm's figures over all the tasks."""

    arm: str
    tasks: int
    trials: int
    solved: Estimate
    floor: Estimate
    ceiling: Estimate
    gap_closed: Estimate | None
    """None if no pick could have mattered."""
    tokens: Estimate
    """A trial, cache reads included."""
    cost_usd: Estimate | None
    cost_per_solved_usd: Estimate | None
    """All its trials' cost over those that it solved. None if that is unknown, or it solved none."""
    seconds: Estimate
    usage: Usage
    """Of all its trials."""


class Comparison(Value):
    """Two arms on the same tasks. Those on which they did equally well say nothing of which is better."""

    arm: str
    against: str
    won: int
    lost: int
    p_value: float
    """Of the two-sided sign test, corrected for the number of pairs."""


class Recommendation(Value):
    """What the trials show, and no more."""

    arm: str | None
    """None if the sample cannot tell."""
    comparisons: tuple[Comparison, ...]
    text: str


class EvalReport(Record):
    """The result of `council eval`, and the shape of its `--json`."""

    complete: bool
    arms: tuple[ArmFigures, ...]
    trials: tuple[TrialResult, ...]
    planned: int
    spent: Usage
    budget_tokens: int
    warnings: tuple[str, ...]
    recommendation: Recommendation


def compare(results: Sequence[TrialResult], arms: Sequence[str]) -> list[ArmFigures]:
    shared = paired(results, len(arms))
    return [_figures(arm, [each for each in shared if each.arm == arm]) for arm in arms] if shared else []


def paired(results: Sequence[TrialResult], arms: int) -> list[TrialResult]:
    """The trials that every arm has finished, so that none is measured on easier tasks."""
    rounds = defaultdict(list)
    for result in results:
        rounds[result.task, result.repeat].append(result)
    return [result for each in rounds.values() if len(each) == arms for result in each]


def wilson(shares: Sequence[float]) -> Estimate:
    """Wilson's interval. A share between 0 and 1 varies less than a coin does, so for those it is wide."""
    return Estimate(value=fmean(shares), interval=wilson_interval(sum(shares), len(shares)))


def ratio(parts: Sequence[float], wholes: Sequence[float]) -> Estimate:
    """One sum over another, with a percentile bootstrap over the tasks."""
    picks = np.random.default_rng(0).integers(len(parts), size=(RESAMPLES, len(parts)))
    above, below = (np.asarray(each)[picks].sum(axis=1) for each in (parts, wholes))
    low, high = np.percentile(above[below > 0] / below[below > 0], [2.5, 97.5])
    return Estimate(value=sum(parts) / sum(wholes), interval=None if math.isclose(low, high) else (low, high))


def _per_solved(cost: Estimate, solved: Estimate) -> Estimate:
    """The cost of a solved task, from the far ends of both intervals.

    A bootstrap would be sure of an arm that solved three of three.
    """
    assert solved.interval
    (cheap, dear), (few, many) = cost.interval or (cost.value, cost.value), solved.interval
    return Estimate(value=cost.value / solved.value, interval=(cheap / many, dear / few) if dear else None)


def _figures(arm: str, results: Sequence[TrialResult]) -> ArmFigures:
    tasks = defaultdict(list)
    for result in results:
        tasks[result.task].append(result)

    def by_task(measure: Callable[[TrialResult], float]) -> list[float]:
        return [fmean(map(measure, repeats)) for repeats in tasks.values()]

    def mean(measure: Callable[[TrialResult], float]) -> Estimate:
        return ratio(by_task(measure), [1.0] * len(tasks))

    gaps, usage = by_task(lambda each: each.ceiling - each.floor), sum((r.usage for r in results), Usage())
    solved, is_priced = (
        wilson(by_task(lambda each: each.solved)),
        usage.cost_usd is not None and not usage.unknown,
    )
    cost = mean(lambda each: each.usage.cost_usd or 0.0) if is_priced else None
    return ArmFigures(
        arm=arm,
        tasks=len(tasks),
        trials=len(results),
        solved=solved,
        floor=wilson(by_task(lambda each: each.floor)),
        ceiling=wilson(by_task(lambda each: each.ceiling)),
        gap_closed=ratio(by_task(lambda each: each.solved - each.floor), gaps) if any(gaps) else None,
        tokens=mean(lambda each: each.usage.spent + each.usage.cache_read),
        cost_usd=cost,
        cost_per_solved_usd=_per_solved(cost, solved) if cost and solved.value else None,
        seconds=mean(lambda each: each.seconds),
        usage=usage,
    )
