"""How each model has done in the stored jobs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from council.producer.contests import contests_in
from council.records.choice import standing
from council.records.failure import Failure
from council.records.stats import JudgeStats, ModelStats, PickStats, Rate, Stats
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
    sufficed: bool | None = None


_Entries = dict[tuple[str, str, str, str], _Entry]
"""By the job that opened the seat, its phase or task, the member and the model."""


def model_stats(store: Store) -> Stats:
    entries: _Entries = {}
    jobs, first_sufficed = set(), []
    fates: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for contest in (each for whole in contests(store.connection) for each in contests_in(store, whole)):
        kept = standing(contest.choices)[-1:]
        wrote_it = kept[0].wrote_it if kept else {}
        _enter(contest, wrote_it, entries)
        first_sufficed += list(wrote_it.values())[:1]
        # With nothing kept, the picks are those beside the last patch that was tried.
        for choice in kept or [each for each in contest.choices if each.action != "undone"][-1:]:
            for pick in choice.picks:
                fates[pick.model][("kept" if pick.taken else "overruled") if kept else "undone"] += 1
        jobs.add(contest.job)
    by_model = defaultdict(list)
    for entry in entries.values():
        by_model[entry.model].append(entry)
    models = sorted(map(_sum_up, by_model.values()), key=lambda each: (-each.won.low, each.model))
    judges = (
        JudgeStats(model=model, consistent=Rate.of(record.same, record.ballots))
        for model, record in sorted(store.fleet.consistency().items())
        if record.ballots
    )
    picks = (
        PickStats(
            model=model, kept=Rate.of(of["kept"], of.total()), overruled=of["overruled"], undone=of["undone"]
        )
        for model, of in sorted(fates.items())
    )
    return Stats(
        jobs=len(jobs),
        models=tuple(models),
        judges=tuple(judges),
        picks=tuple(picks),
        first_sufficed=_share(first_sufficed),
    )


def _enter(contest: Contest, wrote_it: Mapping[str, bool], entries: _Entries) -> None:
    opened_by: dict[str, str] = {}
    entered, won = set(), set()
    for leg in contest.legs:
        job = opened_by.setdefault(leg.member, leg.paid_by)
        for number, (model, cost) in enumerate(leg.attempts, 1):
            entered.add(key := (job, contest.stage, leg.member, model))
            entry = entries.get(key) or entries.setdefault(key, _Entry(model, contest.verifies))
            entry.costs[leg.paid_by, leg.id, number] = cost
            entry.failed = True  # Only a failure is followed by another attempt.
            if leg.member in wrote_it:
                entry.sufficed = wrote_it[leg.member] and number == len(leg.attempts)
        # What the leg offers is its last attempt's work.
        entry.stopped = leg.ended == Failure.ABORT
        entry.failed = leg.ended not in ("done", Failure.ABORT)
        if leg.verified is not None:
            entry.verified = leg.verified
        if leg.id in contest.winners:
            won.add(key)
    # A replay's verdict replaces the earlier one, unless it reached none.
    if contest.winners:
        for key in entered:
            entries[key].won = key in won


def _sum_up(entries: Sequence[_Entry]) -> ModelStats:
    tested = [each for each in entries if each.verifies and (each.verified or not each.stopped)]
    wins = sum(each.won for each in entries)
    cost = _total(cost for each in entries for cost in each.costs.values())
    return ModelStats(
        model=entries[0].model,
        entries=len(entries),
        failed=sum(each.failed for each in entries),
        passed=_share([bool(each.verified) for each in tested]),
        won=Rate.of(wins, len(entries)),
        cost_usd=cost,
        cost_per_win_usd=cost / wins if wins and cost is not None else None,
        sufficed=_share([each.sufficed for each in entries if each.sufficed is not None]),
    )


def _share(outcomes: Sequence[bool]) -> Rate | None:
    return Rate.of(sum(outcomes), len(outcomes)) if outcomes else None


def _total(costs: Iterable[float | None]) -> float | None:
    total = 0.0
    for cost in costs:
        if cost is None:
            return None
        total += cost
    return total
