"""Making the transcript of an attempt that stopped fit for another to go on with."""

from collections.abc import Sequence

from council.records.models import ModelName
from council.records.transcript import Step, for_another_model
from council.store.stored_leg import StoredLeg
from workers.agent import prompts
from workers.agent.pruning import PRUNED
from workers.models.interface import Model


def resumed(stored: Sequence[Step], leg: StoredLeg, model: Model | None, room: int | None) -> list[Step]:
    """The steps that `leg`'s attempt starts with, in about `room` bytes if they must be counted anew."""
    answered = {step.conversation for step in stored if step.role == "assistant"}
    steps = [step for step in stored if step.conversation in answered]  # The rest cost nothing.
    member = leg.request.member
    if not steps or model is None or (member and member.harness):
        return steps
    is_other = ModelName.parse(leg.written_by or leg.model).plain != ModelName.parse(leg.model).plain
    # Under another context it is pruned differently, and the old counts bound nothing.
    if is_other or any(step.context not in (None, model.context) for step in steps):
        if not _suits(steps, model):
            return []
        steps = _shortened(for_another_model(steps, leg.request.id), room)
    return _without_wrapping_up(steps) if leg.request.kind == "member" else steps


def _suits(steps: Sequence[Step], model: Model) -> bool:
    """Whether the model can go on with these steps: tool calls and whole-file mode cannot be mixed."""
    if model.whole_file:
        return not any(step.calls for step in steps)
    return not any(step.shown_files and not step.purpose for step in steps)


def _shortened(steps: list[Step], room: int | None) -> list[Step]:
    """Leave out the oldest tool output until the budget can bear the first request.

    Until the new model has counted the conversation, each of its bytes must be reserved as a token.
    """
    size = sum(len(step.model_dump_json(include={"text", "calls"}).encode()) for step in steps)
    for place, step in enumerate(steps):
        if room is None or size <= room * 3 // 4:
            break
        if step.role == "tool" and len(step.text) > len(PRUNED):
            steps[place] = step.model_copy(update={"text": PRUNED})
            size -= len(step.text.encode()) - len(PRUNED)
    return steps


def _without_wrapping_up(steps: list[Step]) -> list[Step]:
    """Take back any notice to wrap up, since the member's limits are new."""
    while steps[-1].purpose == "wrap-up":  # It never read these.
        steps.pop()
    notices = [step.purpose for step in steps if step.purpose in ("wrap-up", "go-on")]
    if notices[-1:] != ["wrap-up"]:
        return steps
    last_reply = max(place for place, step in enumerate(steps) if step.role == "assistant")
    answers = sum(step.role == "tool" for step in steps[last_reply:])
    unrun = [] if steps[last_reply].output_cap else steps[last_reply].calls[answers:]
    closed = [Step(role="tool", text="Not run: the work was interrupted.", calls=(call,)) for call in unrun]
    return [*steps, *closed, Step(role="user", text=prompts.GO_ON, purpose="go-on")]
