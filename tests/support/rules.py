"""The requests that providers are documented to refuse, and so the scripted provider refuses too.

Chat Completions is held to the rules of its strictest servers, such as Mistral's.
"""

import re
from itertools import pairwise

from tests.support.prompts import blocks, signature

_ALWAYS_THINKS = re.compile(r"claude-(fable|mythos|opus-5-5)")
_REFUSES_DISABLED = re.compile(r"claude-(fable|mythos|(opus|sonnet)-5-5)")
_BINDS_THINKING = re.compile(r"claude-(fable-5-[12]|mythos-5-2|\w+-5-5)")
_NEEDS_RESPONSES = re.compile(r"gpt-(5\.6|6)")


def broken_rule(request, output_limit=None):
    """The message of the 400 that this request earns, or None."""
    own = {"chat": _chat, "messages": _messages}.get(request.api, lambda request: ())
    return next(iter([*_cap(request, output_limit), *_conversation(request), *own(request)]), None)


def _cap(request, limit):
    if limit and (request.output_cap or 0) > limit:
        yield (
            f"max_tokens is too large: {request.output_cap}. This model supports at most {limit} "
            f"completion tokens, whereas you provided {request.output_cap}."
        )


def _conversation(request):
    unanswered = []
    for turn in request.turns:
        if turn.role == "tool" and turn.ids[0] in unanswered:
            unanswered.remove(turn.ids[0])
        elif turn.role == "tool":
            yield f"The tool result {turn.ids[0]} answers no call of the reply before it."
        elif unanswered:
            break
        elif turn.role == "assistant":
            unanswered = list(turn.ids)
            if not (turn.text.strip() or turn.ids):
                yield "An assistant message must have content or tool calls."
    if unanswered:
        yield f"The tool call {unanswered[0]} has no result."


def _chat(request):
    if ("tool", "user") in pairwise(turn.role for turn in request.turns):
        yield "Unexpected role 'user' after role 'tool'"
    reasons = request.body.get("reasoning_effort") != "none"
    if _NEEDS_RESPONSES.match(request.model) and request.tools and reasons:
        yield f"{request.model} takes no function tools with reasoning_effort here. Use /v1/responses."


def _messages(request):
    body, thinking = request.body, request.body.get("thinking") or {}
    refusing = {"disabled": _REFUSES_DISABLED, "between_tools": _ALWAYS_THINKS}.get(thinking.get("type"))
    if refusing and refusing.search(request.model):
        yield f'"thinking.type.{thinking["type"]}" is not supported for this model.'
    if "budget_tokens" in thinking and not 1024 <= thinking["budget_tokens"] < request.output_cap:
        yield "`thinking.budget_tokens` must be at least 1024, and less than `max_tokens`."
    drops = thinking.get("block_binding", {}).get("prefix_mismatch_behavior") == "drop_block"
    binds = _BINDS_THINKING.search(request.model) and not drops
    for at, message in enumerate(body.get("messages", [])):
        for block in blocks(message):
            if block["type"] == "text" and not block["text"].strip():
                yield f"messages.{at}: a text block must not be blank."
            is_signed = binds and block["type"] == "thinking"
            if is_signed and block["signature"] != signature(body, body["messages"][:at]):
                yield f"messages.{at}: Invalid `signature`. The block is bound to a different conversation."
