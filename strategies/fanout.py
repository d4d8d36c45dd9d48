"""Every member's answer, with no judge."""

import asyncio

from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from strategies.common.endings import under_headings
from strategies.judging.choice import nothing_offered


def plan(seats: Seats, params: Params) -> Plan:
    return Plan(members=len(seats.members))


@strategy(Params, plan)
async def fanout(job: Context, params: Params) -> Outcome:
    """All members answer at once, and every answer is returned."""
    legs = await asyncio.gather(*(job.run(member.name, member) for member in job.members))
    answers = [(leg.id, leg.text) for leg in legs if not leg.failure]
    if not answers:
        return nothing_offered(legs, "No member answered")
    reason = f"{len(answers)} of {len(legs)} members answered. Nobody judged the answers."
    return Outcome.done(reason, answer=under_headings(answers))
