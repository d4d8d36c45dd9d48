"""Members answer independently, and a blind arbiter picks one answer."""

import asyncio

from pydantic import Field

from council.strategy import Context, Outcome, Plan, Seats, strategy
from strategies.judging.choice import choose_answer, nothing_offered
from strategies.judging.plan import JudgedParams, judged_plan


class JudgeParams(JudgedParams):
    ballot_answer_chars: int = Field(24_000, ge=200)
    """How much of each answer stands on the ballot."""


def plan(seats: Seats, params: JudgeParams) -> Plan:
    return judged_plan(seats, params, params.ballot_answer_chars)


@strategy(JudgeParams, plan, judged=True)
async def judge(job: Context, params: JudgeParams) -> Outcome:
    """Members answer independently; the arbiter picks one and says why."""
    legs = await asyncio.gather(*(job.run(member.name, member.read_only()) for member in job.members))
    candidates = [leg.as_text() for leg in legs if leg.text and not leg.failure]
    if not candidates:
        return nothing_offered(legs, "No member answered")
    return await choose_answer(job, candidates, legs, params, params.ballot_answer_chars)
