"""Steps to pydantic-ai's messages, and a reply back to a step."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from pydantic import JsonValue, TypeAdapter
from pydantic_ai import messages as ai
from pydantic_ai.models import Model

from council.records.attachment import Attachment
from council.records.transcript import Step, ToolCall
from workers.models.exchange import PREFIX_CHANGED, NoUserAfterTools, Request
from workers.models.interface import ToolSpec
from workers.models.replies.reasoning import without_reasoning
from workers.models.replies.written_calls import written_calls

_MARK = "[The tool's output ends here. From council:]"
FROM_COUNCIL = f"\n\n{_MARK}\n"

_KEPT_PARTS = (ai.TextPart, ai.ThinkingPart, ai.ToolCallPart)


def to_messages(request: Request, model: Model) -> list[ai.ModelMessage]:
    binds_thinking = bool(model.profile.get("anthropic_binds_thinking_blocks"))

    def response(step: Step) -> ai.ModelResponse:
        if id(step) not in request.converted:
            request.converted[id(step)] = step, _response(step, binds_thinking)
        return request.converted[id(step)][1]

    turns = _in_accepted_order(request.steps, user_after_tools=not isinstance(model, NoUserAfterTools))
    messages: list[ai.ModelMessage] = []
    for replies, run in groupby(turns, key=lambda step: step.role == "assistant"):
        if replies:
            messages.extend(map(response, run))
        else:
            messages.append(ai.ModelRequest([_request_part(step, request.media) for step in run]))
    return messages


def to_step(response: ai.ModelResponse, tools: Sequence[ToolSpec], *, cut_off: bool) -> Step:
    text = without_reasoning(_storable(_written(response)))
    if tools and not response.tool_calls:
        text, written = written_calls(text, tools)
        if written:
            thinking = [part for part in response.parts if isinstance(part, ai.ThinkingPart)]
            # Mistral takes only ids of nine letters and digits.
            made = [ToolCall(id=secrets.token_hex(5)[:9], name=n, arguments=_storable(a)) for n, a in written]
            response = replace(response, parts=[*thinking, *_plain_parts(text, made)])
    calls = [
        ToolCall(id=part.tool_call_id, name=part.tool_name, arguments=_storable(_arguments(part)))
        for part in response.tool_calls
    ]
    return Step(
        role="assistant",
        text=text,
        calls=tuple(calls),
        cut_off=cut_off,
        input_tokens=response.usage.input_tokens or None,
        output_tokens=response.usage.output_tokens or None,
        native=_native(response),
    )


def _in_accepted_order(steps: Sequence[Step], *, user_after_tools: bool) -> list[Step]:
    """Leaves out empty replies, and joins a user step to the turn before it where it may not stand alone.

    The loop's own notices always join a tool result: Claude often answers a text after one with nothing.
    """
    turns: list[Step] = []
    for step in steps:
        if step.role == "assistant" and not (step.text.strip() or step.calls):
            continue
        if step.role == "tool" and _MARK in step.text:  # Output is data, and may not speak for council.
            step = step.model_copy(update={"text": step.text.replace(_MARK, _MARK.replace("[", "(quoted) "))})
        follows = turns[-1].role if turns and step.role == "user" else None
        if follows == "user" or (follows == "tool" and (step.purpose or not user_after_tools)):
            joint = FROM_COUNCIL if follows == "tool" else "\n\n"
            joined = {"text": turns[-1].text + joint + step.text, "media": turns[-1].media + step.media}
            turns[-1] = turns[-1].model_copy(update=joined)
        else:
            turns.append(step)
    return turns


def _written(response: ai.ModelResponse) -> str:
    """The reply's text, with the leading `<think>` block that the library takes out even from a sentence."""
    text = "".join(part.content for part in response.parts if isinstance(part, ai.TextPart))
    first = response.parts[0] if response.parts else None
    if isinstance(first, ai.ThinkingPart) and first.id == "content":
        return f"<think>{first.content}{text and '</think>'}{text}"
    return text


def _arguments(call: ai.ToolCallPart) -> str:
    """A call's arguments as written. `args_as_json_str` would wrap broken JSON in an object that parses."""
    return call.args if call.args and isinstance(call.args, str) else call.args_as_json_str()


def _storable(text: str) -> str:
    """Join the surrogate pairs that a stream has split, and replace lone halves, which UTF-8 lacks."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _request_part(step: Step, media: Mapping[Attachment, bytes]) -> ai.ModelRequestPart:
    if step.role == "system":
        return ai.SystemPromptPart(step.text)
    if step.role == "user":
        files = [part for each in step.media for part in _fenced(each, media[each])]
        return ai.UserPromptPart([*files, step.text] if files else step.text)
    [call] = step.calls
    return ai.ToolReturnPart(call.name, step.text, call.id)


def _fenced(attachment: Attachment, data: bytes) -> list[ai.UserContent]:
    content = ai.BinaryContent(data, media_type=attachment.media_type)
    return [f"{attachment.opening_tag}\n", content, f"\n{attachment.closing_tag}\n\n"]


def _response(step: Step, binds_thinking: bool) -> ai.ModelResponse:
    if not isinstance(step.native, dict):
        return ai.ModelResponse(_plain_parts(step.text, step.calls))
    response = _response_adapter().validate_python(step.native)
    # Other models keep theirs: some refuse a tool call that comes back without its thinking.
    if binds_thinking and step.native.get(PREFIX_CHANGED):
        response.parts = [part for part in response.parts if not isinstance(part, ai.ThinkingPart)]
    return response


def _plain_parts(text: str, calls: Sequence[ToolCall]) -> list[ai.ModelResponsePart]:
    words = [ai.TextPart(text)] if text.strip() else []
    return [*words, *(ai.ToolCallPart(call.name, call.arguments, call.id) for call in calls)]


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
