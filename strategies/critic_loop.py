from typing import Annotated

from pydantic import Field

from council.records.result import Leg
from council.records.roster import Member
from council.strategy import Context, Outcome, Params, Plan, Seat, Seats, strategy
from strategies.common import vote
from strategies.common.endings import stopped_by, with_tree
from strategies.common.roster import need
from strategies.common.sharing import clipped, work_of

REVIEW = (
    "Do not do the task: review this draft of it. Set `stance` to approve only if it needs no further "
    "change; otherwise say in `result` exactly what must change."
)
REVISE = "Revise your work to meet this, and give your full reply again."


class CriticLoopParams(Params):
    generator: Annotated[Member | None, Seat(0)] = None
    """Who drafts. Default: the first member."""
    critic: Annotated[Member | None, Seat(1)] = None
    """Who reviews. Default: the second member."""
    rounds: int = Field(3, ge=1, le=100)
    """The most drafts, each with its review."""


def plan(seats: Seats, params: CriticLoopParams) -> Plan:
    if not (params.generator or params.critic):
        need(seats, 1, "a generator and a critic", most=2)
    return Plan(members=2)


@strategy(CriticLoopParams, plan, code="if-repository")
async def critic_loop(job: Context, params: CriticLoopParams) -> Outcome:
    """One member drafts and another reviews, until the critic approves."""
    generator, critic = params.generator or job.members[0], params.critic or job.members[:2][-1]
    reviewed: Leg | None = None
    feedback: dict[str, str] = {}
    why = f"No draft had passed after {params.rounds} rounds."
    for number in range(1, params.rounds + 1):
        key = f"round-{number}"
        if reviewed and not await job.extend_plan(key, 2, at_least=2):
            why = f"No draft had passed, and no children were left for round {number}."
            break
        instruction = REVISE if reviewed else ""
        draft = await job.run(
            f"{key}/draft", generator, instruction=instruction, shown=feedback, continuing=reviewed
        )
        if draft.failure:
            return await _stopped(job, draft, reviewed)
        failing = await _failing_output(job, key, draft)
        shown = work_of(draft, "the draft", job.tree) | failing
        review = await job.run(
            f"{key}/review", critic, instruction=REVIEW, shown=shown, tree=draft.patch, contract=vote.CONTRACT
        )
        # A review in prose approves nothing, but is still advice.
        if review.failure and not review.text:
            return await _stopped(job, review, reviewed)
        position = vote.position_of(review)
        if position and position.stance == "approve" and not failing:
            reason = f"The critic approved draft {number}: {position.result}"
            outcome = Outcome.done(reason, answer=draft.text, winner=draft.id, decided_by="critic")
            return await with_tree(job, outcome, draft.patch)
        reviewed, feedback = draft, {"the review": clipped(review.text or "")} | failing
    assert reviewed
    return await _unapproved(job, reviewed, why)


async def _stopped(job: Context, failed: Leg, reviewed: Leg | None) -> Outcome:
    if reviewed is None:
        return stopped_by(failed)
    return await _unapproved(
        job, reviewed, f"No draft had passed when {failed.id} failed ({failed.failure})."
    )


async def _unapproved(job: Context, draft: Leg, why: str) -> Outcome:
    return await with_tree(
        job, Outcome.undecided(f"{why} This is the last reviewed draft.", answer=draft.text), draft.patch
    )


async def _failing_output(job: Context, key: str, draft: Leg) -> dict[str, str]:
    if not job.verify:
        return {}
    result = (await job.command(f"{key}/verify", job.verify, draft.patch)).result
    if result is None or result.passed:
        return {}
    return {"the verify command, which failed": result.output[-8000:]}
