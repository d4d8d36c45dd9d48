"""Members argue in turn under aliases, and then vote."""

import asyncio

from pydantic import Field

from council.records.failure import Failure
from council.records.result import Leg
from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from strategies.common import vote
from strategies.common.anonymity import labels, shuffled
from strategies.common.roster import need
from strategies.common.sharing import unsigned

SPEAK = "This is a debate. Argue your position briefly, and answer the other speakers' points, if any."
VOTE = "The debate is over. Cast your vote."


class DebateParams(Params):
    rounds: int = Field(2, ge=1, le=100)
    """How often each member speaks before the vote."""


def plan(seats: Seats, params: DebateParams) -> Plan:
    need(seats, 2, "at least two speakers")
    return Plan(members=len(seats.members) * (params.rounds + 1))


@strategy(DebateParams, plan)
async def debate(job: Context, params: DebateParams) -> Outcome:
    """Members take turns answering each other's points, then vote."""
    members = job.members
    aliases = shuffled(labels(len(members)), job.random("speakers"))
    last_turn: dict[int, Leg] = {}
    gone: dict[int, Leg] = {}
    unheard: list[dict[str, str]] = [{} for _ in members]

    async def speak(seat: int, stage: str) -> Leg:
        if seat in gone:
            return gone[seat]
        instruction, contract = (VOTE, vote.CONTRACT) if stage == "vote" else (SPEAK, None)
        return await job.run(
            f"{stage}/{members[seat].name}",
            members[seat],
            instruction=instruction,
            shown=unheard[seat],
            continuing=last_turn.get(seat),
            contract=contract,
        )

    for number in range(1, params.rounds + 1):
        for seat in [seat for seat in range(len(members)) if seat not in gone]:
            leg = await speak(seat, f"round-{number}")
            if not leg.failure:
                last_turn[seat], unheard[seat] = leg, {}
                said = unsigned(job, leg, persona=True)
                for listener in unheard[:seat] + unheard[seat + 1 :]:
                    listener[f"speaker {aliases[seat]}, round {number}"] = said
            # A cap costs a member only this turn: a later one may have more tokens.
            elif leg.failure is not Failure.BUDGET:
                gone[seat] = leg
                await job.shrink_plan(leg.id, params.rounds - number + 1)
    legs = await asyncio.gather(*(speak(seat, "vote") for seat in range(len(members))))
    return vote.outcome_of(vote.count(legs), legs)
