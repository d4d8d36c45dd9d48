"""A member's attempt: its loop, under whatever contract and pause its leg asks for."""

from dataclasses import replace

from council.records.failure import Failure
from council.records.leg import Ending, LegRequest
from workers.agent import prompts
from workers.agent.loop import Assignment, run_agent
from workers.errors import AttemptFailed
from workers.legs import contract
from workers.legs.transcript import Conversation
from workers.models.interface import Model
from workers.workspace.workspaces import OpenWorkspace


async def work(
    request: LegRequest,
    assignment: Assignment,
    model: Model,
    conversation: Conversation,
    workspace: OpenWorkspace | None,
) -> Ending:
    def clean(text: str) -> str:
        return workspace.without_path(text) if workspace else text

    schema = contract.contract_of(request)
    reader = contract.Reader(request)
    check = reader.complaint if schema else None
    assignment = replace(assignment, check=check, schema=schema, pause_after=request.pause_after)
    try:
        text = await run_agent(assignment, model, conversation, workspace)
    except AttemptFailed as failed:
        if failed.failure is not Failure.CONTRACT:
            raise
        # The reply is whole and paid for, so it is set aside rather than dropped.
        return Ending(failure=failed.failure, error=str(failed), text=clean(conversation.steps[-1].text))
    last_reply = next(step for step in reversed(conversation.steps) if step.role == "assistant")
    if last_reply.calls:
        return Ending(text=clean(text), paused=True)
    latest = conversation.steps[assignment.inherited + assignment.carried :]
    return Ending(text=clean(text), data=reader.value, cut_short=next(iter(prompts.warned_of(latest)), None))
