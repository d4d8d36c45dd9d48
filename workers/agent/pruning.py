"""The view of a transcript that fits a model's context.

Changing an old step empties the provider's prompt cache from there on, so output is dropped
rarely and in bulk. The view is found by replaying the transcript from its start: an earlier
jump always comes out the same, on any worker.
"""

from collections.abc import Sequence

from council.records.transcript import Step
from council.routing.media import tokens_of
from workers.models.exchange import PREFIX_CHANGED
from workers.models.tokens import TYPICAL_BYTES_PER_TOKEN

PRUNED = "[Old output removed to save room. Call the tool again if you need it.]"

# As shares of the context.
_PRUNE_ABOVE = 0.7
_PRUNE_TO = 0.2
_SMALLEST_JUMP = 0.1
_OVERFLOWING = 0.9


class Pruner:
    """Keeps the view of a growing transcript, so that each step is replayed only once."""

    def __init__(self, context: int) -> None:
        self._context = context
        self._view: list[Step] = []
        self._size = 0

    def view(self, steps: Sequence[Step]) -> list[Step]:
        """What to send next. `steps` begin with those that it was last given."""
        for step in steps[len(self._view) :]:
            if step.role == "assistant":
                self._size = _make_room(self._view, self._size, self._context)
            self._view.append(step)
            if step.input_tokens:
                self._size = step.input_tokens + (step.output_tokens or _estimate(step))
            else:
                self._size += _estimate(step)
        # On a copy, since more steps may come before the request.
        _make_room(view := self._view.copy(), self._size, self._context)
        return view


def _make_room(view: list[Step], size: int, context: int) -> int:
    """Prunes `view`, of `size` tokens, as it stands before one request. Returns its new size."""
    if size <= _PRUNE_ABOVE * context:
        return size
    last_reply = max((at for at, step in enumerate(view) if step.role == "assistant"), default=0)
    dropped: list[int] = []
    left = size
    for at, step in enumerate(view):
        # Output that the model has not read yet goes only if the request would otherwise fail.
        if left <= (_OVERFLOWING if at > last_reply else _PRUNE_TO) * context:
            break
        if step.role == "tool" and len(step.text) > len(PRUNED):
            dropped.append(at)
            left -= _estimate(step) - _estimate(_emptied(step))
    if not dropped or (size - left < _SMALLEST_JUMP * context and size <= _OVERFLOWING * context):
        return size
    for at in dropped:
        view[at] = _emptied(view[at])
    for at in range(dropped[0], len(view)):
        if view[at].role == "assistant":
            view[at] = _with_changed_prefix(view[at])
    return left


def _with_changed_prefix(reply: Step) -> Step:
    """A reply after pruned output. Its counts, and Claude's thinking, were bound to the old prefix."""
    native = reply.native | {PREFIX_CHANGED: True} if isinstance(reply.native, dict) else reply.native
    return reply.model_copy(update={"input_tokens": None, "output_tokens": None, "native": native})


def _emptied(step: Step) -> Step:
    return step.model_copy(update={"text": PRUNED})


def _estimate(step: Step) -> int:
    """A step's size in tokens, until the provider's next count corrects it."""
    calls = step.calls if step.role == "assistant" else ()
    media = tokens_of(step.media, "").likely if step.media else 0
    text = step.text + "".join(call.arguments for call in calls)
    return len(text.encode()) // TYPICAL_BYTES_PER_TOKEN + media
