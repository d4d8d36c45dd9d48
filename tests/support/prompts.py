"""A request's conversation, whatever its protocol, as the scripted provider reads it."""

import hashlib
import json
from typing import NamedTuple

PREAMBLE = ("system", "instructions", "systemInstruction", "tools")
HISTORY = ("messages", "input", "contents")
_THINKING = ("thinking", "redacted_thinking")


class Turn(NamedTuple):
    """One message, as Chat Completions would have it: each tool result is a turn of its own."""

    role: str
    text: str = ""
    ids: tuple = ()
    """The calls that a reply makes, or the one that a result answers."""


def history(body):
    items = next((body[name] for name in HISTORY if name in body), [])
    return [{"role": "user", "content": items}] if isinstance(items, str) else items


def turns_of(api, body):
    read = {"chat": _chat, "responses": _responses, "messages": _messages, "gemini": _gemini}[api]
    system = body.get("system") or body.get("instructions") or body.get("systemInstruction", {}).get("parts")
    return [*([Turn("system", _text(system))] if system else []), *read(history(body))]


def prefixes(body, items=None):
    """A digest of the prompt up to each of its messages. Where the cache marks stand does not count."""
    digest, digests = hashlib.sha256(), []
    for item in ([body.get(name) for name in PREAMBLE], *(history(body) if items is None else items)):
        digest.update(json.dumps(_plain(item), sort_keys=True).encode())
        digests.append(digest.hexdigest())
    return digests


def signature(body, messages):
    """What Claude signs a thinking block with, if these messages come before it."""
    unsigned = [m | {"content": [b for b in blocks(m) if b["type"] not in _THINKING]} for m in messages]
    return prefixes(body, unsigned)[-1]


def blocks(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _plain(value):
    if isinstance(value, dict):
        marks = ("cache_control", "prompt_cache_breakpoint")
        return {name: _plain(each) for name, each in value.items() if name not in marks}
    if not isinstance(value, list):
        return value
    items = [_plain(each) for each in value]
    # To mark a text, a client has to write it as a list of one block.
    is_text = len(items) == 1 and isinstance(items[0], dict) and items[0].keys() == {"type", "text"}
    return items[0]["text"] if is_text else items


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def _chat(messages):
    for message in messages:
        calls = tuple(call["id"] for call in message.get("tool_calls") or ())
        ids = (message.get("tool_call_id"),) if message["role"] == "tool" else calls
        yield Turn(message["role"], _text(message.get("content")), ids)


def _messages(messages):
    for message in messages:
        results = [block for block in blocks(message) if block["type"] == "tool_result"]
        yield from (Turn("tool", _text(each.get("content")), (each["tool_use_id"],)) for each in results)
        if len(results) < len(blocks(message)) or not results:
            calls = tuple(block["id"] for block in blocks(message) if block["type"] == "tool_use")
            yield Turn(message["role"], _text(blocks(message)), calls)


def _responses(items):
    turns = []
    for item in items:
        kind = item.get("type", "message")
        if kind.endswith("_output"):
            turns.append(Turn("tool", _text(item["output"]), (item["call_id"],)))
        elif kind == "message" and item["role"] != "assistant":
            turns.append(Turn(item["role"], _text(item["content"])))
        elif kind == "message" or "call_id" in item:  # One reply is several items.
            reply = turns.pop() if turns and turns[-1].role == "assistant" else Turn("assistant")
            calls = (item["call_id"],) if "call_id" in item else ()
            turns.append(Turn("assistant", reply.text + _text(item.get("content")), reply.ids + calls))
    return turns


def _gemini(contents):
    for content in contents:
        parts = content.get("parts") or []
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        for result in results:
            yield Turn("tool", "".join(map(str, result["response"].values())), (result["name"],))
        if len(results) < len(parts) or not results:
            calls = tuple(part["functionCall"]["name"] for part in parts if "functionCall" in part)
            said = _text([part for part in parts if not part.get("thought")])
            yield Turn("assistant" if content["role"] == "model" else "user", said, calls)
