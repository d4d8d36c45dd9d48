"""A leg's conversations, one step at a time."""

from typing import Literal

from pydantic import JsonValue

from council.records.base import Record, Value


class ToolCall(Value):
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, valid or not."""


class Step(Record):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    conversation: str = ""
    """Which of the leg's conversations this belongs to; an arbiter has one for each order."""

    calls: tuple[ToolCall, ...] = ()
    """The tools that a reply calls, or the one call that a tool step answers."""
    cut_off: bool = False
    """The reply stopped at its output cap."""
    output_cap: int | None = None
    """The cap that it was cut off at."""
    starved: bool = False
    """It was cut off at a cap that the budget had lowered."""
    input_tokens: int | None = None
    """The whole input, cached or not, that the provider counted for this reply."""
    output_tokens: int | None = None
    native: JsonValue = None
    """What the provider must be sent back beyond text and calls, such as signed thinking."""
    purpose: Literal["wrap-up", "correction", "conventions"] | None = None
    """Why the loop, rather than the strategy, added this user step."""
    new_tree: str | None = None
    """A digest of the patch, if this step changed it."""
    shown_files: tuple[str, ...] = ()
    """The files that a whole-file model was shown or wrote at this step, or the conventions that it shows."""
