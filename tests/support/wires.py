"""Scripted replies in each provider's protocol, reporting what `Provider` bills."""

import json
import uuid
from dataclasses import replace

from tests.support.prompts import signature


def in_its_api(script):
    """The script, with each reply's `events` filled in."""

    def answer(request):
        reply = script(request)
        return replace(reply, events=events(request, reply)) if reply.status == 200 else reply

    return answer


def events(request, reply):
    if reply.events is not None:
        return reply.events
    streams = {"chat": _chat, "responses": _responses, "messages": _messages, "gemini": _gemini}
    return streams[request.api](request, reply)


def server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def keep_alive(api):
    if api == "messages":
        return server_sent({"type": "ping"})
    return "\n" if api == "gemini" else ": alive\n\n"


def output_tokens(request, reply):
    return min(reply.output_tokens, request.output_cap or reply.output_tokens)


def completion(request, reply):
    """A whole Chat Completions reply."""
    message = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {"index": index, "id": _id("call"), "type": "function", "function": function}
            for index, function in enumerate(_functions(reply))
        ]
    usage = {
        "prompt_tokens": request.input_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        "completion_tokens": output_tokens(request, reply),
        "completion_tokens_details": {"reasoning_tokens": _thinking_tokens(request, reply)},
        "total_tokens": request.input_tokens + output_tokens(request, reply),
    }
    finish = _finish(request, reply, "stop", "tool_calls", "length")
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 1,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage if reply.reports_usage else None,
    }


def _chat(request, reply):
    whole = completion(request, reply)
    [choice] = whole["choices"]
    blank = whole | {"object": "chat.completion.chunk", "choices": [], "usage": None}
    deltas = reply.deltas or [choice["message"]]
    return [
        *(blank | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas),
        blank | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        blank | {"usage": whole["usage"]},
        "[DONE]",
    ]


def _responses(request, reply):
    items = [
        {"type": "function_call", "id": _id("fc"), "call_id": _id("call"), **function}
        for function in _functions(reply)
    ]
    if reply.text:
        text = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.insert(0, {"type": "message", "id": _id("msg"), "role": "assistant", "content": text})
    usage = {
        "input_tokens": request.input_tokens,
        "input_tokens_details": {"cached_tokens": reply.cached_tokens},
        "output_tokens": output_tokens(request, reply),
        "output_tokens_details": {"reasoning_tokens": _thinking_tokens(request, reply)},
        "total_tokens": request.input_tokens + output_tokens(request, reply),
    }
    response = {"id": "scripted", "object": "response", "created_at": 1, "model": request.model, "output": []}
    stream = [{"type": "response.created", "response": response | {"status": "in_progress"}}]
    for index, item in enumerate(items):
        at = {"output_index": index}
        begun = item | {"content": []} if item["type"] == "message" else item
        stream.append({"type": "response.output_item.added", **at, "item": begun})
        if item["type"] == "message":
            delta = {"item_id": item["id"], "content_index": 0, "delta": reply.text}
            stream.append({"type": "response.output_text.delta", **at, **delta})
        stream.append({"type": "response.output_item.done", **at, "item": item | {"status": "completed"}})
    reason = _finish(request, reply, None, None, "max_output_tokens")
    status = "incomplete" if reason else "completed"
    end = {"status": status, "incomplete_details": reason and {"reason": reason}, "output": items}
    end["usage"] = usage if reply.reports_usage else None
    return [*stream, {"type": f"response.{status}", "response": response | end}]


def _messages(request, reply):
    blocks = []
    if reply.thinking_tokens:
        signed = {"type": "signature_delta", "signature": signature(request.body, request.body["messages"])}
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, signed))
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}))
    for function in _functions(reply):
        block = {"type": "tool_use", "id": _id("toolu"), "name": function["name"], "input": {}}
        blocks.append((block, {"type": "input_json_delta", "partial_json": function["arguments"]}))
    usage = {
        "input_tokens": request.input_tokens - reply.cached_tokens,
        "cache_read_input_tokens": reply.cached_tokens,
        "output_tokens": 1,
    }
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "content": [], "usage": usage}
    stream = [{"type": "message_start", "message": message | {"model": request.model}}]
    for index, (block, delta) in enumerate(blocks):
        stream += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": _finish(request, reply, "end_turn", "tool_use", "max_tokens")}
    return [
        *stream,
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": output_tokens(request, reply)}},
        {"type": "message_stop"},
    ]


def _gemini(request, reply):
    parts = [{"text": reply.text}] if reply.text else []
    parts += [
        {"functionCall": {"name": f["name"], "args": json.loads(f["arguments"])}} for f in _functions(reply)
    ]
    usage = {
        "promptTokenCount": request.input_tokens,
        "cachedContentTokenCount": reply.cached_tokens,
        "candidatesTokenCount": output_tokens(request, reply) - _thinking_tokens(request, reply),
        "thoughtsTokenCount": _thinking_tokens(request, reply),
    }
    end = {
        "content": {"role": "model"},
        "finishReason": _finish(request, reply, "STOP", "STOP", "MAX_TOKENS"),
    }
    return [
        *({"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts),
        {"candidates": [end]} | ({"usageMetadata": usage} if reply.reports_usage else {}),
    ]


def _functions(reply):
    return [
        {"name": tool, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
        for tool, arguments in reply.calls
    ]


def _finish(request, reply, answered, called, cut_off):
    if output_tokens(request, reply) < reply.output_tokens:
        return reply.finish or cut_off
    return reply.finish or (called if reply.calls else answered)


def _thinking_tokens(request, reply):
    return min(reply.thinking_tokens, output_tokens(request, reply))


def _id(kind):
    return f"{kind}_{uuid.uuid4().hex[:12]}"
