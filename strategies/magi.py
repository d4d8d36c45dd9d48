"""An independent vote, one round of reflection, and a record of the dissent."""

from typing import Literal

from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from strategies.common import vote
from strategies.common.roster import need


class MagiParams(Params):
    reflect: bool = True
    """Members see each other's positions, anonymised, and vote once more."""
    aggregate: Literal["majority", "unanimity"] = "majority"
    """What it takes to win, of the valid votes."""


def plan(seats: Seats, params: MagiParams) -> Plan:
    need(seats, 2, "at least two voters")
    return Plan(members=len(seats.members))


@strategy(MagiParams, plan)
async def magi(job: Context, params: MagiParams) -> Outcome:
    """Members vote independently, reflect once, and the minority is heard."""
    legs = first = await vote.first_round(job, "vote")
    if params.reflect:
        legs = await vote.next_round(job, "reflection", legs) or legs
    voters = sum(vote.position_of(leg) is not None for leg in legs)
    needed = voters if params.aggregate == "unanimity" else None
    return vote.outcome_of(vote.count(legs, needed=needed, before=[first]), legs)
