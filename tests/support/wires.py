"""Scripted replies as streams of the Responses and Messages APIs, reporting what `Provider` bills."""

import json
import uuid
from dataclasses import replace


def in_its_api(script):
    def answer(request):
        reply = script(request)
        events = {"responses": _responses, "messages": _messages}.get(request.path.rpartition("/")[2])
        return replace(reply, events=events(request, reply)) if events and reply.status == 200 else reply

    return answer


def _responses(request, reply):
    text = [{"type": "output_text", "text": reply.text, "annotations": []}]
    items = [
        {
            "type": "function_call",
            "call_id": uuid.uuid4().hex,
            "name": tool,
            "arguments": json.dumps(arguments),
        }
        for tool, arguments in reply.calls
    ] or [{"type": "message", "id": "message", "role": "assistant", "content": text}]
    usage = {
        "input_tokens": request.input_tokens,
        "input_tokens_details": {"cached_tokens": reply.cached_tokens},
        "output_tokens": reply.output_tokens,
        "total_tokens": request.input_tokens + reply.output_tokens,
    }
    return [
        {"type": "response.created", "response": {"id": "scripted"}},
        *({"type": "response.output_item.done", "output_index": 0, "item": item} for item in items),
        {"type": "response.completed", "response": {"id": "scripted", "output": items, "usage": usage}},
    ]


def _messages(request, reply):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    for tool, arguments in reply.calls:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    usage = {
        "input_tokens": request.input_tokens - reply.cached_tokens,
        "cache_read_input_tokens": reply.cached_tokens,
        "output_tokens": 1,
    }
    message = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant", "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if reply.calls else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": request.model}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": reply.output_tokens}},
        {"type": "message_stop"},
    ]
