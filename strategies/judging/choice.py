"""Turning members' answers into a strategy's outcome."""

from collections.abc import Sequence

from council.records.failure import Failure
from council.records.result import Leg
from council.strategy import Context, Outcome
from strategies.evidence.likeness import alike
from strategies.judging.hearing import hear, ranked, refused
from strategies.judging.plan import JudgedParams

ALONE = "It was the only candidate."


def nothing_offered(legs: Sequence[Leg], what: str) -> Outcome:
    failed = [leg for leg in legs if leg.failure]
    reason = (
        f"{what}. {failed[0].id} failed ({failed[0].failure}): {failed[0].error}" if failed else f"{what}."
    )
    if all(leg.failure is Failure.BUDGET for leg in legs):
        return Outcome.undecided(reason)
    return Outcome.failed(reason)


def unopposed(same: Sequence[Leg]) -> tuple[str, str]:
    """The `decided_by` and the reason where there is only one thing on offer."""
    if len(same) == 1:
        return "only-candidate", ALONE
    return "agreement", f"All {len(same)} candidates were the same."


async def choose_answer(
    job: Context, candidates: Sequence[Leg], legs: Sequence[Leg], params: JudgedParams, chars: int
) -> Outcome:
    """The winner among `candidates`, which are some of `legs`: one for each member, in order."""

    def won(leg: Leg, decided_by: str, reason: str) -> Outcome:
        return Outcome.done(reason, answer=leg.answer, winner=leg.id, decided_by=decided_by)

    if len(groups := alike(candidates)) == 1:
        decided_by, reason = unopposed(candidates)
        return ranked(won(groups[0][0], decided_by, f"{reason} No judge was asked."), groups)
    hearing = await hear(job, candidates, legs, params, chars)
    if hearing.error:
        return Outcome.undecided(hearing.error)
    if not hearing.finalists:
        return hearing.conclude(refused([hearing]))
    if len(hearing.finalists) > 1:
        return hearing.conclude(Outcome.undecided(hearing.reason))
    return hearing.conclude(won(hearing.finalists[0], "judge", hearing.reason))
