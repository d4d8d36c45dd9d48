"""A leg's conversations, one step at a time."""

import hashlib
from collections.abc import Sequence
from typing import Literal

from pydantic import JsonValue

from council.records.attachment import Attachment
from council.records.base import Record, Value


class ToolCall(Value):
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, valid or not."""


class Step(Record):
    """One message of a conversation: a prompt, a reply or a tool's result."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    conversation: str = ""
    """Which of the leg's conversations this belongs to; an arbiter has one for each order."""

    calls: tuple[ToolCall, ...] = ()
    """The tools that a reply calls, or the one call that a tool step answers."""
    cut_off: bool = False
    """The reply stopped at its output cap."""
    output_cap: int | None = None
    """The cap that it was cut off at, if a higher one is to be had. The model is then simply asked again."""
    starved: bool = False
    """It was cut off at a cap that the budget had lowered."""
    input_tokens: int | None = None
    """The whole input, cached or not, that the provider counted for this reply."""
    cached_tokens: int = 0
    """How much of that was read from the provider's cache, or written to it."""
    context: int | None = None
    """The model's, which decided how much old tool output that input left out."""
    output_tokens: int | None = None
    native: JsonValue = None
    """What the provider must be sent back beyond text and calls, such as signed thinking."""
    purpose: Literal["wrap-up", "correction", "conventions", "go-on", "base-failure"] | None = None
    """Why the loop, rather than the strategy, added this user step."""
    new_tree: str | None = None
    """A digest of the patch, if this step changed it."""
    shown_files: tuple[str, ...] = ()
    """The files that a whole-file model was shown or wrote at this step, or the conventions that it shows."""
    media: tuple[Attachment, ...] = ()
    """The images and PDFs that are sent before this prompt's text."""

    @property
    def is_final_reply(self) -> bool:
        return self.role == "assistant" and not self.calls


def for_another_model(steps: Sequence[Step], leg: str) -> list[Step]:
    """A leg's steps without what only their own model can take: its reasoning, counts and call ids.

    The new ids have nine letters and digits, which is what the strictest servers ask for.
    """
    forgotten = {"native": None, "input_tokens": None, "output_tokens": None, "context": None}
    unanswered: dict[str, list[str]] = {}
    plain = []
    for place, step in enumerate(steps):
        if step.role == "assistant":
            seeds = (f"{leg}/{place}/{number}".encode() for number in range(len(step.calls)))
            ids = [hashlib.sha256(seed).hexdigest()[:9] for seed in seeds]
            unanswered[step.conversation] = [*ids]
        else:
            waiting = unanswered.get(step.conversation)
            ids = [waiting.pop(0) if waiting else call.id for call in step.calls]
        calls = tuple(call.model_copy(update={"id": id}) for call, id in zip(step.calls, ids, strict=True))
        plain.append(step.model_copy(update={**forgotten, "calls": calls}))
    return plain
