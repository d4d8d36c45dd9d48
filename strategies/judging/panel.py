"""Several judges' verdicts as one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from statistics import fmean

from council.records.ballot import Consistency, Judgment


def weights(records: Sequence[Consistency]) -> list[float]:
    """A judge counts in full until its record shows it to be less consistent than the panel's best.

    Weak judges share their biases, so adding up their votes outvotes a good one. The weight is
    therefore the p-value of the gap (a two-proportion z-test): 1 among equals or with no history,
    and next to nothing once the gap is plain, when the judge only settles what better ones leave open.
    """

    def against(own: Consistency, other: Consistency) -> float:
        if not (own.ballots and other.ballots):
            return 1.0
        gap = other.same / other.ballots - own.same / own.ballots
        pooled = (own.same + other.same) / (own.ballots + other.ballots)
        variance = pooled * (1 - pooled) * (1 / own.ballots + 1 / other.ballots)
        return max(math.erfc(gap / math.sqrt(2 * variance)), math.ulp(0)) if gap > 0 else 1.0

    return [min(against(own, other) for other in records) for own in records]


def leaders(votes: Iterable[tuple[Sequence[str], float]]) -> list[str]:
    """Who has the most weight behind them. A judge's weight is split among its finalists."""
    # Exact, since weights can differ by more than a float's precision.
    tally: defaultdict[str, Fraction] = defaultdict(Fraction)
    for finalists, weight in votes:
        for leg in finalists:
            tally[leg] += Fraction(weight) / len(finalists)
    most = max(tally.values())
    return [leg for leg, total in tally.items() if total == most]


def refuses(votes: Iterable[tuple[Sequence[str], float]]) -> bool:
    """Whether the judges that accept nobody weigh as much as those that accept somebody."""
    return sum(-Fraction(weight) if finalists else Fraction(weight) for finalists, weight in votes) >= 0


def standings(judgments: Iterable[Judgment]) -> dict[str, float]:
    """Each candidate's standing: the mean share of its rivals on a ballot that it was placed above."""
    shares = defaultdict(list)
    for judgment in judgments:
        if judgment.winner is None or len(judgment.order) < 2:
            continue
        ranked = judgment.ranking or (judgment.winner,)
        last_place = len(judgment.order) - 1
        for leg in judgment.order:
            place = ranked.index(leg) if leg in ranked else (len(ranked) + last_place) / 2
            shares[leg].append(1 - place / last_place)
    return {leg: fmean(each) for leg, each in shares.items()}
