"""Turning members' answers into a strategy's outcome."""

from collections.abc import Iterator, Sequence

from council.records.ballot import Disagreement
from council.records.failure import Failure
from council.records.result import Leg
from council.strategy import Context, Outcome
from council.text import one_line
from strategies.common.endings import why_failed
from strategies.evidence.likeness import alike
from strategies.judging.hearing import Hearing, hear, ranked, refused
from strategies.judging.plan import JudgedParams

ALONE = "It was the only candidate."
_DISAGREEMENT_CHARS = 400


def nothing_offered(legs: Sequence[Leg], what: str) -> Outcome:
    """The outcome when no leg left a candidate: undecided if caps stopped them all, or else failed."""
    failed = [leg for leg in legs if leg.failure]
    reason = f"{what}. {why_failed(failed[0])}" if failed else f"{what}."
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
    [winner] = hearing.finalists
    outcome = hearing.conclude(won(winner, "judge", hearing.reason))
    others = [group for group in groups if winner not in group]
    return outcome.model_copy(update={"disagreements": tuple(_disagreements(winner, others, hearing))})


def _disagreements(winner: Leg, others: Sequence[Sequence[Leg]], hearing: Hearing) -> Iterator[Disagreement]:
    """Those that any judgment for the winner names. Where none has spoken, the answer speaks for itself."""
    for same in others:
        said = [
            each.disagreements.get(same[0].id)
            for each in hearing.judgments
            if each.winner == winner.id and same[0].id in each.order and each.disagreements is not None
        ]
        if text := next(filter(None, said), "") if said else same[0].text:
            for leg in same:
                yield Disagreement(leg=leg.id, text=one_line(text, _DISAGREEMENT_CHARS), by_judge=bool(said))
