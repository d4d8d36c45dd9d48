"""One member alone, with no judge: what every other strategy has to beat."""

from council.errors import CouncilError
from council.strategy import Context, Outcome, Plan, Seats, strategy
from strategies.judging.plan import UnjudgedParams, review_plan
from strategies.selection.selector import Selector


def plan(seats: Seats, params: UnjudgedParams) -> Plan:
    if len(seats.members) != 1:
        raise CouncilError(f"solo takes one member, and this job has {len(seats.members)}. Give one model.")
    return review_plan(seats, members=1)


@strategy(UnjudgedParams, plan, code="always")
async def solo(job: Context, params: UnjudgedParams) -> Outcome:
    """One member writes a patch, which is verified as in compete."""
    [member], selector = job.members, Selector(job, review=params.review)
    await job.start_baseline()  # The member is told how it fails.
    leg = await job.run(member.name, member, instruction=selector.instruction(), offers="patch")
    return await selector.select([await selector.examine(leg)])
