"""Paying only as many members as it takes."""

from collections.abc import Sequence

from council.strategy import Context, Leg, Outcome
from council.strategy.context import is_reusable
from strategies.competing.building import Builders
from strategies.evidence.changes import changes
from strategies.evidence.likeness import agree
from strategies.selection import policy


async def with_reserve(builders: Builders, start: int) -> Outcome:
    """Run the first `start` members. The others run unless those agree and the judge accepts their work."""
    job, selector = builders.job, builders.selector
    legs, reserve = await builders.build(job.members[:start]), job.members[start:]
    if not reserve:
        return await selector.select(legs)
    # In a replay, a new verdict on the first few alone could pass over patches that have been paid for.
    is_paid = any(is_reusable(job, member.name) for member in reserve)
    is_heard = all(is_reusable(job, f"first/{judge.name}") for judge in job.judges)
    if _are_unanimous(job, legs) and (is_heard or not is_paid):
        outcome = await selector.select(legs, "first")
        # With no verdict to be had, more patches would be paid for in vain.
        if outcome.status == "done" or selector.unheard:
            await job.shrink_plan("reserve", len(reserve))
            unpaid = ", ".join(member.name for member in reserve)
            return outcome.model_copy(
                update={"reason": f"{outcome.reason} Held in reserve, and not run: {unpaid}."}
            )
    refused = {leg.id for hearing in selector.refusals for leg in hearing.candidates}
    legs += await builders.build(reserve)
    return await selector.select_again([leg for leg in legs if leg.id not in refused], "")


def _are_unanimous(job: Context, legs: Sequence[Leg]) -> bool:
    def is_sound(leg: Leg) -> bool:
        passes = not job.verify or policy.rank(leg.evidence) == 0
        return passes and leg.patch != job.tree and not policy.is_unfinished(leg)

    return all(map(is_sound, legs)) and agree([changes(job.tree, leg.patch) for leg in legs])
