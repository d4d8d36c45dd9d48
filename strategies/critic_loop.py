"""A generator drafts and a critic reviews, round by round."""

from typing import Annotated

from pydantic import Field

from council.records.result import Leg
from council.records.roster import Member
from council.strategy import Context, Outcome, Params, Plan, Seat, Seats, strategy
from strategies.common import vote
from strategies.common.endings import stopped_by, with_tree
from strategies.common.roster import first_two
from strategies.common.sharing import output_of, work_of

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
    return Plan(members=2)


@strategy(CriticLoopParams, plan, code="if-repository")
async def critic_loop(job: Context, params: CriticLoopParams) -> Outcome:
    """One member drafts and another reviews, until the critic approves."""
    first, second = await first_two(job)
    generator, critic = params.generator or first, params.critic or second
    reviewed = reviewed_check = failed = draft = None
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
            await job.shrink_plan(f"{key}/review", 1)
            failed = draft
            break
        check = await job.command(f"{key}/verify", job.verify, draft.patch) if job.verify else None
        failing = _failing_output(check)
        shown = work_of(draft, "the draft", job.tree) | failing
        review = await job.run(
            f"{key}/review", critic, instruction=REVIEW, shown=shown, tree=draft.patch, contract=vote.CONTRACT
        )
        # A review in prose approves nothing, but is still advice.
        if review.failure and not review.text:
            failed = review
            break
        position = vote.position_of(review)
        if position and position.stance == "approve" and not failing:
            reason = f"The critic approved draft {number}: {position.result}"
            outcome = Outcome.done(reason, answer=draft.text, winner=draft.id, decided_by="critic")
            return await with_tree(job, outcome, draft.patch, check)
        reviewed, reviewed_check, feedback = draft, check, {"the review": review.text or ""} | failing
    if reviewed is None:
        assert failed
        return stopped_by(failed, kept=None if failed is draft else draft)
    if failed:
        why = f"No draft had passed when {failed.id} failed ({failed.failure})."
    outcome = Outcome.undecided(f"{why} This is the last reviewed draft.", answer=reviewed.text)
    return await with_tree(job, outcome, reviewed.patch, reviewed_check)


def _failing_output(check: Leg | None) -> dict[str, str]:
    if check is None or check.result is None or check.result.passed:
        return {}
    return {"the verify command, which failed": output_of(check.result)}
