"""Rounds of voting, until enough members agree."""

from pydantic import Field

from council.errors import ParamError
from council.strategy import Context, Leg, Outcome, Params, Plan, Seats, strategy
from strategies.common import vote
from strategies.common.roster import need


class CouncilRoundsParams(Params):
    rounds: int = Field(3, ge=1, le=100)
    """The most times to vote."""
    best_of: int | None = Field(None, ge=1)
    """How many must agree. Default: a majority of the roster."""


def plan(seats: Seats, params: CouncilRoundsParams) -> Plan:
    need(seats, 2, "at least two voters")
    if (params.best_of or 0) > len(seats.members):
        raise ParamError("best_of", f"{params.best_of} cannot agree among {len(seats.members)} members.")
    return Plan(members=len(seats.members))


@strategy(CouncilRoundsParams, plan)
async def council_rounds(job: Context, params: CouncilRoundsParams) -> Outcome:
    """Members vote, see each other's positions and vote again, until enough agree."""
    needed = params.best_of or len(job.members) // 2 + 1
    legs, before = await vote.first_round(job, "round-1"), list[list[Leg]]()
    for number in range(2, params.rounds + 1):
        if vote.count(legs, needed=needed).choice:
            break
        if not (later := await vote.next_round(job, f"round-{number}", legs)):
            break
        legs, before = later, [*before, legs]
    result = vote.count(legs, needed=needed, before=before)
    if result.choice or not result.positions:
        return vote.outcome_of(result, legs)

    outcome = vote.outcome_of(result.model_copy(update={"outcome": "no_consensus"}), legs)
    surest = vote.most_confident(result.positions)
    reason = f"{outcome.reason} It took {needed}. This is only the most confident position, {surest.leg}'s."
    return outcome.model_copy(update={"answer": surest.result, "reason": reason})
