import asyncio

from pydantic import Field

from council.records.result import Leg
from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from strategies.common import vote
from strategies.common.roster import need
from strategies.common.sharing import clipped
from strategies.judging.ballot import labels, shuffled
from strategies.judging.masking import name_masker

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
    latest: list[Leg | None] = [None] * len(members)
    unheard: list[dict[str, str]] = [{} for _ in members]

    async def speak(seat: int, stage: str) -> Leg:
        """A member that has failed has left the debate."""
        member, last = members[seat], latest[seat]
        if last and last.failure:
            return last
        shown, unheard[seat] = unheard[seat], {}
        instruction, contract = (VOTE, vote.CONTRACT) if stage == "vote" else (SPEAK, None)
        key = f"{stage}/{member.name}"
        return await job.run(
            key, member, instruction=instruction, shown=shown, continuing=last, contract=contract
        )

    for number in range(1, params.rounds + 1):
        for seat in range(len(members)):
            latest[seat] = leg = await speak(seat, f"round-{number}")
            if leg.failure:
                continue
            models = [*(member.model or "" for member in members), leg.attempts[-1].model]
            said = clipped(name_masker(models, [member.name for member in members])(leg.text or ""))
            for listener in set(range(len(members))) - {seat}:
                unheard[listener][f"speaker {aliases[seat]}, round {number}"] = said
    legs = await asyncio.gather(*(speak(seat, "vote") for seat in range(len(members))))
    return vote.outcome_of(vote.count(legs), legs)
