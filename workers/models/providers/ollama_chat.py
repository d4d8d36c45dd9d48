"""Sends a Chat Completions request through Ollama's own API, and its reply back.

Only that API can set the context, and refuse a prompt that does not fit it. The compatible one drops
the oldest messages and reports success.
"""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import httpx2

from workers.models.providers.ollama import cannot_fit, too_long

Json = dict[str, Any]


class NativeChat(httpx2.AsyncBaseTransport):
    """Translates requests that carry `num_ctx`, and passes on any other as it is."""

    def __init__(self, http: httpx2.AsyncClient) -> None:
        self._http = http

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        body = json.loads(await request.aread())
        if "num_ctx" not in body:
            return await self._http.send(request, stream=True)
        overflow = too_long(body["model"], body["num_ctx"])
        if cannot_fit(body, body["num_ctx"]):  # An older Ollama ignores `truncate`.
            return httpx2.Response(400, json={"error": {"message": overflow}})
        native = httpx2.Request(
            "POST",
            str(request.url).removesuffix("/v1/chat/completions") + "/api/chat",
            json=_native_request(body),
            headers={"authorization": request.headers["authorization"]},
            extensions=request.extensions,
        )
        response = await self._http.send(native, stream=True)
        if response.is_success:
            return httpx2.Response(
                200, headers={"content-type": "text/event-stream"}, stream=_Events(response)
            )
        if b"exceeds the context length" in await response.aread():
            return httpx2.Response(400, json={"error": {"message": overflow}})
        return response

    async def aclose(self) -> None:
        await self._http.aclose()


class _Events(httpx2.AsyncByteStream):
    """Ollama's lines of JSON, as server-sent chunks."""

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self._calls = 0

    async def __aiter__(self) -> AsyncIterator[bytes]:
        rest = b""
        async for data in self._response.aiter_bytes():
            *lines, rest = (rest + data).split(b"\n")
            for line in filter(bytes.strip, lines):
                yield f"data: {json.dumps(self._chunk(json.loads(line)))}\n\n".encode()

    async def aclose(self) -> None:
        await self._response.aclose()

    def _chunk(self, line: Json) -> Json:
        if "error" in line:
            return {"error": {"message": line["error"]}}
        message = line.get("message") or {}
        delta = {
            "content": message.get("content") or None,
            "reasoning": message.get("thinking") or None,
            "tool_calls": [self._call(call) for call in message.get("tool_calls") or ()] or None,
        }
        choice = {"index": 0, "delta": delta, "finish_reason": None}
        chunk = {"id": "ollama", "object": "chat.completion.chunk", "created": 1, "model": line.get("model")}
        if line.get("done"):
            choice["finish_reason"] = line.get("done_reason")
            read, written = line.get("prompt_eval_count", 0), line.get("eval_count", 0)
            chunk["usage"] = {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
            }
        return chunk | {"choices": [choice]}

    def _call(self, call: Json) -> Json:
        self._calls += 1
        name, arguments = call["function"]["name"], call["function"].get("arguments") or {}
        return {
            "index": self._calls - 1,
            "id": call.get("id") or f"call_{secrets.token_hex(6)}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }


def _native_request(body: Json) -> Json:
    options = {
        "num_ctx": body["num_ctx"],
        "num_predict": body.get("max_tokens") or body.get("max_completion_tokens"),
        "temperature": body.get("temperature"),
    }
    effort = body.get("reasoning_effort")
    tool_names: dict[str, str] = {}
    return _given(
        model=body["model"],
        messages=[_native_message(message, tool_names) for message in body["messages"]],
        tools=body.get("tools"),
        format=body.get("response_format", {}).get("json_schema", {}).get("schema"),
        think=False if effort == "none" else effort,
        options=_given(**options),
        truncate=False,
        shift=False,  # Or a long reply would push out the start of the prompt.
    )


def _native_message(message: Json, tool_names: dict[str, str]) -> Json:
    """`tool_names` gains the message's calls by their ids, since a result must name its tool."""
    content, calls = message.get("content") or "", message.get("tool_calls") or ()
    tool_names |= {call["id"]: call["function"]["name"] for call in calls}
    parts: list[Json] = [{"text": content}] if isinstance(content, str) else content
    return _given(
        role=message["role"],
        content="".join(part.get("text", "") for part in parts),
        images=[part["image_url"]["url"].partition(",")[2] for part in parts if "image_url" in part] or None,
        thinking=message.get("reasoning"),
        tool_calls=[{"id": call["id"], "function": _native_call(call["function"])} for call in calls] or None,
        tool_call_id=message.get("tool_call_id"),
        tool_name=tool_names.get(message.get("tool_call_id", "")),
    )


def _native_call(function: Json) -> Json:
    """A tool call for Ollama, which takes only an object as arguments. Another model's may be anything."""
    arguments = None
    with suppress(ValueError):
        arguments = json.loads(function["arguments"])
    return {"name": function["name"], "arguments": arguments if isinstance(arguments, dict) else {}}


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
