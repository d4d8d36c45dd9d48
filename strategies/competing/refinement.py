"""Further rounds that act on the verdict. A refined patch must beat the winner, so it can do no harm."""

import asyncio

from council.records.leg import Commentary
from council.strategy import Context, Leg, Member, Outcome
from strategies.common.sharing import clipped
from strategies.competing.debriefing import debriefed
from strategies.evidence.likeness import alike
from strategies.selection.selector import Selector

_IMPROVE = (
    "Your files hold the best patch so far for this task. Make it better: meet the judge's objections where "
    "they are right, and take from the rivals any fix, test or documentation that it lacks. If there is "
    "nothing to improve, change nothing."
)
_TRY_AGAIN = "Your files hold a patch for this task that the judge refused. Meet its objections."


async def refine(job: Context, selector: Selector, outcome: Outcome, rounds: int) -> Outcome:
    """The outcome after up to so many rounds. The plan holds one member's leg for each."""
    held = 0
    while held < rounds and (outcome.winner or selector.refusals) and not selector.unheard:
        held += 1
        key = f"refine-{held}"
        if outcome.winner:
            await job.settle_for(held, selector.with_offered_tests(outcome))
        after = await (
            _improve(job, selector, outcome, key) if outcome.winner else _try_again(job, selector, key)
        )
        if after is None:
            break
        outcome = after
    await job.shrink_plan("unrefined", rounds - held)
    return outcome


async def _improve(job: Context, selector: Selector, outcome: Outcome, key: str) -> Outcome | None:
    """The outcome once the winner's member has reworked its patch. None if it changed nothing."""
    winner = selector.examiner.latest(outcome.winner or "")
    if not (refined := await _rework(job, selector, winner, key, _IMPROVE)):
        return None
    ranked = map(selector.examiner.latest, outcome.ranking)
    rivals = [leg for leg in ranked if leg.verified and leg.patch != winner.patch]
    if better := await selector.challenge(winner, refined, rivals, key):
        return better.model_copy(
            update={"ranking": tuple(dict.fromkeys([*better.ranking, *outcome.ranking]))}
        )
    how = "failed verification" if refined.verified is False else "did not beat it"
    reason = f"{outcome.reason} Its refinement, {refined.id}, {how}."
    return outcome.model_copy(update={"reason": reason, "ranking": (*outcome.ranking, refined.id)})


async def _try_again(job: Context, selector: Selector, key: str) -> Outcome | None:
    """Each member works on from its latest refused patch, as far as there are children."""
    latest = {_author(job, leg).name: leg for hearing in selector.refusals for leg in hearing.candidates}
    refused = [group[0] for group in alike(list(latest.values()))]
    granted = 1 + (await job.extend_plan(key, len(refused) - 1) if refused[1:] else 0)
    tried = await asyncio.gather(*(_rework(job, selector, leg, key, _TRY_AGAIN) for leg in refused[:granted]))
    legs = [leg for leg in tried if leg]
    return await selector.select_again(legs, key, independent=False) if legs else None


async def _rework(job: Context, selector: Selector, leg: Leg, key: str, asked: str) -> Leg | None:
    """The examined leg of the same member, in a new conversation. None if it changed nothing."""
    member = _author(job, leg)
    shown = {"your patch, which is in your files": clipped(leg.patch.readable)}
    # A replay does not pay for the same patch to be reworked again because another judge has other words.
    shown |= {title: Commentary(text) for title, text in debriefed(job.debrief(leg.patch), leg.patch).items()}
    again = await job.run(
        f"{member.name}/{key}",
        member,
        instruction=selector.instruction(asked),
        shown=shown,
        tree=leg.patch,
        offers="patch",
    )
    return None if again.patch in (leg.patch, job.tree) else await selector.examine(again)


def _author(job: Context, leg: Leg) -> Member:
    return next(member for member in job.members if member.name in leg.id.split("/")[-2:])
