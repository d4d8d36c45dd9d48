"""pydantic-ai's Chat Completions models, with each stream put in order before the library reads it."""

import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

import httpx2
from openai import APIConnectionError
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall
from pydantic_ai.models import openai, openrouter
from pydantic_ai.usage import RequestUsage

from workers.models.exchange import NoUserAfterTools
from workers.models.replies.call_pieces import PartialCall, add_piece
from workers.models.replies.counts import Counts
from workers.models.replies.endings import latest_reason


@dataclass
class _ChatStream(openai.OpenAIStreamedResponse):
    _counts: Counts = field(default_factory=Counts, init=False)

    @property
    def usage(self) -> RequestUsage:
        if not (counted := self._counts.usage):
            return RequestUsage()
        return RequestUsage(
            input_tokens=counted.input + counted.cache_read + counted.cache_write,
            output_tokens=counted.output,
            cache_read_tokens=counted.cache_read,
            cache_write_tokens=counted.cache_write,
        )

    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        """Passes text on as it comes, and holds the calls and the finish reason for a last chunk."""
        calls: list[PartialCall] = []
        reason, last = None, None
        try:
            async for chunk in super().validate_chunks():
                self._take_usage(chunk)
                for choice in (chunk.choices or [])[:1]:
                    choice.delta = choice.delta or ChoiceDelta()
                    for piece in choice.delta.tool_calls or ():
                        add_piece(calls, _piece(piece))
                    reason, last = latest_reason(reason, choice.finish_reason), chunk
                    choice.delta.tool_calls = choice.finish_reason = None
                yield chunk
        except (APIConnectionError, httpx2.TransportError):
            if not reason:
                raise
        if last and reason:
            choice = last.choices[0]
            whole = [_whole(index, call) for index, call in enumerate(calls)]
            end = {"delta": type(choice.delta).model_construct(tool_calls=whole), "finish_reason": reason}
            yield last.model_copy(update={"choices": [choice.model_copy(update=end)]})

    def _take_usage(self, chunk: ChatCompletionChunk) -> None:
        for choice in chunk.choices or ():  # Where Moonshot puts it.
            self._counts.take(getattr(choice, "usage", None))
        if chunk.usage:
            self._counts.take(chunk.usage.model_dump(warnings=False))
            chunk.usage = None


@dataclass
class _OpenRouterStream(_ChatStream, openrouter.OpenRouterStreamedResponse):
    pass


class ChatModel(openai.OpenAIChatModel, NoUserAfterTools):
    """pydantic-ai's model, adapted to any server that speaks Chat Completions."""

    @property
    def streamed_response_cls(self) -> type[openai.OpenAIStreamedResponse]:
        return _ChatStream


class OpenRouterModel(openrouter.OpenRouterModel, NoUserAfterTools):
    """OpenRouter passes on the quirks of the servers behind it."""

    @property
    def streamed_response_cls(self) -> type[openai.OpenAIStreamedResponse]:
        return _OpenRouterStream


def _piece(delta: ChoiceDeltaToolCall) -> PartialCall:
    name, arguments = (delta.function.name, delta.function.arguments) if delta.function else (None, None)
    text = arguments if isinstance(arguments, str | None) else json.dumps(arguments)
    return PartialCall(delta.index, delta.id, name or "", text or "", delta.model_extra or {})


def _whole(index: int, call: PartialCall) -> ChoiceDeltaToolCall:
    fields: dict[str, Any] = {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
    return ChoiceDeltaToolCall.model_construct(index=index, **fields, **call.extra)
