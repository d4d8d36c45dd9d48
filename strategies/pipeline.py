"""Members in a chain, each building on the one before."""

from council.records.result import Leg
from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from strategies.common.endings import stopped_by, with_tree
from strategies.common.sharing import work_of


def plan(seats: Seats, params: Params) -> Plan:
    return Plan(members=len(seats.members))


@strategy(Params, plan, code="if-repository")
async def pipeline(job: Context, params: Params) -> Outcome:
    """Members work in order, each on the last one's reply and files."""
    last: Leg | None = None
    for number, member in enumerate(job.members, 1):
        shown = work_of(last, "the previous step's reply", job.tree) if last else {}
        step = await job.run(member.name, member, shown=shown, tree=last.patch if last else None)
        if step.failure:
            await job.shrink_plan("later-steps", len(job.members) - number)
            return stopped_by(step, kept=last)
        last = step
    assert last
    outcome = Outcome.done("Every step finished.", answer=last.text, winner=last.id, decided_by="last-step")
    return await with_tree(job, outcome, last.patch)
