"""Steps to pydantic-ai's messages, and a reply back to a step."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from pydantic import JsonValue, TypeAdapter
from pydantic_ai import messages as ai

from council.records.transcript import Step, ToolCall

_KEPT_PARTS = (ai.TextPart, ai.ThinkingPart, ai.ToolCallPart)
_THINKING_OR_CODE = re.compile(
    r"""
      (?P<code> ```.*?(?:```|\Z) | `[^`\n]+` )       # A reply may be about these tags.
    | ^[ \t]*<(?P<tag>think|thinking)> .*? (?:</(?P=tag)>\s*|\Z)
    | <(?P<inline>think|thinking)> (?:(?!<(?P=inline)>).)*? </(?P=inline)>\s*
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_LONE_END = re.compile(r"</think>[ \t]*(?:\n\s*|\Z)")


def to_messages(steps: Sequence[Step]) -> list[ai.ModelMessage]:
    messages: list[ai.ModelMessage] = []
    for replies, run in groupby(steps, key=lambda step: step.role == "assistant"):
        if replies:
            messages.extend(map(_response, run))
        else:
            messages.append(ai.ModelRequest([_request_part(step) for step in run]))
    return messages


def to_step(response: ai.ModelResponse) -> Step:
    text = "".join(part.content for part in response.parts if isinstance(part, ai.TextPart))
    calls = [
        ToolCall(id=part.tool_call_id, name=part.tool_name, arguments=_storable(_arguments(part)))
        for part in response.tool_calls
    ]
    return Step(
        role="assistant",
        text=without_thinking(_storable(text)),
        calls=tuple(calls),
        cut_off=response.finish_reason == "length",
        input_tokens=response.usage.input_tokens or None,
        output_tokens=response.usage.output_tokens or None,
        native=_native(response),
    )


def without_thinking(text: str) -> str:
    # Some chat templates write the opening tag themselves, so the reply holds only the closing one.
    end = _LONE_END.search(text)
    if end and "<think>" not in (before := text[: end.start()]) and before.count("```") % 2 == 0:
        text = text[end.end() :]
    return _THINKING_OR_CODE.sub(lambda match: match["code"] or "", text)


def _arguments(call: ai.ToolCallPart) -> str:
    """As written: `args_as_json_str` alone would wrap broken JSON in an object that parses."""
    return call.args if call.args and isinstance(call.args, str) else call.args_as_json_str()


def _storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, and UTF-8 cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _request_part(step: Step) -> ai.ModelRequestPart:
    if step.role == "system":
        return ai.SystemPromptPart(step.text)
    if step.role == "user":
        return ai.UserPromptPart(step.text)
    [call] = step.calls
    return ai.ToolReturnPart(call.name, step.text, call.id)


def _response(step: Step) -> ai.ModelResponse:
    if step.native is not None:
        return _response_adapter().validate_python(step.native)
    text = [ai.TextPart(step.text)] if step.text else []
    calls = [ai.ToolCallPart(call.name, call.arguments, call.id) for call in step.calls]
    return ai.ModelResponse([*text, *calls])


def _native(response: ai.ModelResponse) -> JsonValue:
    """The parts as they came, if they hold thinking, ids or signatures that the provider wants back."""
    parts = [part for part in response.parts if isinstance(part, _KEPT_PARTS)]
    if not any(isinstance(part, ai.ThinkingPart) or part.id or part.provider_details for part in parts):
        return None
    kept = {"parts", "model_name", "provider_name", "canonical_system"}
    native: JsonValue = _response_adapter().dump_python(response, mode="json", include=kept)
    return native


@cache
def _response_adapter() -> TypeAdapter[ai.ModelResponse]:
    return TypeAdapter(ai.ModelResponse)
