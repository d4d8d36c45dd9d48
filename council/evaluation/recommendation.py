"""Which arm to use, where the tasks show it: a sign test on each pair of arms, with Holm's correction."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from council.evaluation.figures import ArmFigures, Comparison, Recommendation, TrialResult, paired

LEVEL = 0.05


def recommend(
    results: Sequence[TrialResult], arms: Sequence[ArmFigures], *, complete: bool
) -> Recommendation:
    """Name an arm only if it beat every other one, since the best of several is often just the luckiest."""
    names = [arm.arm for arm in arms]
    comparisons = _compare_pairs(paired(results, len(arms)), names)
    wins = [each for each in comparisons if each.p_value < LEVEL]
    beaten = {each.against for each in wins}
    best = next(
        (name for name, count in Counter(w.arm for w in wins).items() if count == len(arms) - 1), None
    )
    contenders = [arm for arm in arms if arm.arm not in beaten]
    if not arms:
        said = ["The sample cannot tell: no task has been tried by every arm."]
    elif len(arms) == 1:
        said = ["There is only one arm, so there is nothing to compare. Add another."]
    elif not any(arm.solved.value for arm in arms):
        said = ["The sample cannot tell: no arm solved a task."]
        if any(arm.ceiling.value for arm in arms):
            said.append("Some patches were right but did not win; `council show` on their jobs says why.")
    elif best:
        said = [f"Use {best}: it solved more tasks than every other arm, by more than chance explains."]
        said += _price_of_the_best(arms[names.index(best)], arms)
    else:
        said = ["The sample cannot tell which arm solves the most."]
        said += [f"{each.arm} did solve more than {each.against}." for each in wins]
        said += _cheapest(contenders)
    if arms and not complete:
        said.append("The run is not complete, so this may change.")
    return Recommendation(arm=best, comparisons=tuple(comparisons), text=" ".join(said))


def _compare_pairs(results: Sequence[TrialResult], arms: Sequence[str]) -> list[Comparison]:
    solved: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        solved[result.task][result.arm] += result.solved

    def ahead(arm: str, against: str) -> int:
        return sum(task[arm] > task[against] for task in solved.values())

    pairs = [(a, b) if ahead(a, b) >= ahead(b, a) else (b, a) for a, b in combinations(arms, 2)]
    tested = sorted((_sign_test(ahead(a, b), ahead(b, a)), a, b) for a, b in pairs)
    comparisons, adjusted = [], 0.0
    for rank, (chance, a, b) in enumerate(tested):
        adjusted = min(1.0, max(adjusted, chance * (len(tested) - rank)))
        comparisons.append(Comparison(arm=a, against=b, won=ahead(a, b), lost=ahead(b, a), p_value=adjusted))
    return comparisons


def _sign_test(won: int, lost: int) -> float:
    """How often a fair coin splits this unevenly, either way."""
    return 2 * sum(math.comb(won + lost, count) for count in range(lost + 1)) / (1 << (won + lost))


def _price_of_the_best(best: ArmFigures, arms: Sequence[ArmFigures]) -> list[str]:
    if best.cost_per_solved_usd is None:
        return ["Its cost is unknown, so whether it pays is unknown too."]
    own = best.cost_per_solved_usd.value
    known = [(arm.cost_per_solved_usd.value, arm.arm) for arm in arms if arm.cost_per_solved_usd]
    least, cheapest = min(known)
    rival = f", and {cheapest} only ${least:,.4f}" if least < own else ""
    return [f"It cost ${own:,.4f} a solved task{rival}."]


def _cheapest(contenders: Sequence[ArmFigures]) -> list[str]:
    solvers = [arm for arm in contenders if arm.solved.value]
    costs = sorted((arm.cost_per_solved_usd.value, arm.arm) for arm in solvers if arm.cost_per_solved_usd)
    if len(costs) < len(solvers):
        return ["Nor can it tell which is cheapest, as a price is unknown."]
    if len(costs) < 2 or costs[0][0] == costs[1][0]:
        return []
    least, cheapest = costs[0]
    return [f"Of those not shown worse, {cheapest} cost the least here: ${least:,.4f} a solved task."]
