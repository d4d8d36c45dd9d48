"""How each model has done in the stored jobs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from council.records.failure import Failure
from council.records.stats import JudgeStats, ModelStats, Rate, Stats
from council.store import Store
from council.store.history import Contest, contests


@dataclass(slots=True)
class _Entry:
    """One model's turn in one member's seat, with its repairs."""

    model: str
    verifies: bool
    costs: dict[tuple[str, str, int], float | None] = field(default_factory=dict)
    """By attempt, so that one which a replay reuses is paid for once."""
    failed: bool = False
    stopped: bool = False
    verified: bool | None = None
    won: bool = False


_Entries = dict[tuple[str, str, str], _Entry]
"""By the job that opened the seat, the member and the model."""


def model_stats(store: Store) -> Stats:
    entries: _Entries = {}
    jobs = 0
    for contest in contests(store.connection):
        _enter(contest, entries)
        jobs += 1
    by_model = defaultdict(list)
    for entry in entries.values():
        by_model[entry.model].append(entry)
    models = sorted(map(_sum_up, by_model.values()), key=lambda each: (-each.won.low, each.model))
    judges = (
        JudgeStats(model=model, consistent=Rate.of(record.same, record.ballots))
        for model, record in sorted(store.fleet.consistency().items())
        if record.ballots
    )
    return Stats(jobs=jobs, models=tuple(models), judges=tuple(judges))


def _enter(contest: Contest, entries: _Entries) -> None:
    opened_by: dict[str, str] = {}
    standing, won = set(), set()
    for leg in contest.legs:
        job = opened_by.setdefault(leg.member, leg.paid_by)
        for number, (model, cost) in enumerate(leg.attempts, 1):
            standing.add(key := (job, leg.member, model))
            entry = entries.get(key) or entries.setdefault(key, _Entry(model, contest.verifies))
            entry.costs[leg.paid_by, leg.id, number] = cost
            entry.failed = True  # Only a failure is followed by another attempt.
        # What the leg offers is its last attempt's work.
        entry.stopped = leg.ended == Failure.ABORT
        entry.failed = leg.ended not in ("done", Failure.ABORT)
        if leg.verified is not None:
            entry.verified = leg.verified
        if leg.id in contest.winners:
            won.add(key)
    # A replay's verdict replaces the earlier one, unless it reached none.
    if contest.winners:
        for key in standing:
            entries[key].won = key in won


def _sum_up(entries: Sequence[_Entry]) -> ModelStats:
    tested = [each for each in entries if each.verifies and (each.verified or not each.stopped)]
    wins = sum(each.won for each in entries)
    cost = _total(cost for each in entries for cost in each.costs.values())
    return ModelStats(
        model=entries[0].model,
        entries=len(entries),
        failed=sum(each.failed for each in entries),
        passed=Rate.of(sum(bool(each.verified) for each in tested), len(tested)) if tested else None,
        won=Rate.of(wins, len(entries)),
        cost_usd=cost,
        cost_per_win_usd=cost / wins if wins and cost is not None else None,
    )


def _total(costs: Iterable[float | None]) -> float | None:
    total = 0.0
    for cost in costs:
        if cost is None:
            return None
        total += cost
    return total
