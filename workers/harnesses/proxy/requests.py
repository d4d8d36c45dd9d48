"""An agent's request, rewritten or refused so that its worst case is known before it is sent."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from pydantic_ai.profiles.anthropic import anthropic_model_profile

from council.config.harnesses import Api
from council.routing.media import IMAGE_TOKENS
from workers.models import tokens
from workers.models.protocols import ANTHROPIC_LEAST_THINKING

Body = dict[str, Any]


_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# Each adds input that is not in the request, output beyond its cap, another model, or another price.
_REFUSED_FIELDS = (
    *("previous_response_id", "conversation", "prompt", "background", "container", "mcp_servers"),
    *("plugins", "models", "fallbacks", "preset", "prediction", "audio", "n_predict"),
)
_ONLY = {
    "n": (1,),
    "best_of": (1,),
    "service_tier": ("auto", "default", "standard_only", "flex"),
    "speed": ("standard",),
    "web_search_options": (),
}
_REFUSED_PARTS = (
    *("file", "input_file", "document", "input_audio", "video_url", "item_reference", "container_upload"),
)
_SEALED_REASONING = "reasoning.encrypted_content"
_IMAGES = ("image", "image_url", "input_image")
_CLIENT_TOOLS = ("function", "custom", "namespace", "local_shell", "apply_patch", "bash_", "text_editor_")


class Refused(Exception):
    """A request that the proxy will not send. The message tells the agent what to change."""


def check(body: Body) -> None:
    fields = [name for name in _REFUSED_FIELDS if body.get(name)]
    fields += [name for name, allowed in _ONLY.items() if body.get(name) not in (None, *allowed)]
    if "compact" in json.dumps(body.get("context_management")):
        fields.append("context_management")
    problems = [f"`{name}`" for name in fields]
    problems += [f"the hosted tool {kind}" for kind in _hosted_tools(body.get("tools"))]
    for part in _parts(_conversation(body)):
        kind = part.get("type")
        if kind in _REFUSED_PARTS:
            problems.append(f"a part of type {kind}")
        elif (
            kind == "reasoning"
            and part.get("id")
            and not (part.get("encrypted_content") or part.get("content"))
        ):
            problems.append("reasoning that only the provider holds")
    if problems:
        raise Refused(f"The cost of a request with {problems[0]} cannot be bounded. Leave that out.")


def asked_cap(body: Body) -> int | None:
    return min((cap for name in _CAPS if type(cap := body.get(name)) is int and cap > 0), default=None)


def outgoing(api: Api, body: Body, model: str, effort: str | None, cap: int, *, newer_cap: bool) -> Body:
    """The agent's request as the provider gets it.

    `newer_cap` says that the model takes `max_completion_tokens`, which many servers ignore.
    """
    sent = {name: value for name, value in body.items() if name not in _CAPS} | {"model": model}
    if effort:
        sent |= _effort(api, body, effort)
    if api == "responses":
        return _unstored(sent) | {"max_output_tokens": cap}
    if api == "chat":
        counting = {"stream_options": {"include_usage": True}} if body.get("stream") else {}
        return sent | counting | {"max_completion_tokens" if newer_cap else "max_tokens": cap}
    thinking = _table(sent.get("thinking"))
    if isinstance(budget := thinking.get("budget_tokens"), int) and budget >= cap:
        room = cap > ANTHROPIC_LEAST_THINKING
        sent["thinking"] = thinking | {"budget_tokens": cap - 1} if room else {"type": "disabled"}
    return _as_claude_takes(sent, model) | {"max_tokens": cap}


class InputBounds:
    """Bounds a request's input tokens: by the provider's count where there is one, and else by bytes."""

    def __init__(self) -> None:
        self._counted: dict[bytes, int] = {}

    def measure(self, body: Body) -> tuple[int, bytes]:
        """The bound, and a digest of the request for `remember`."""
        rest = {name: value for name, value in body.items() if name not in ("messages", "input", *_CAPS)}
        bound = tokens.REQUEST_FRAMING + (2 * tokens.TOOLS_FRAMING if body.get("tools") else 0)
        digest = hashlib.sha256()
        for item in (rest, *_conversation(body)):
            text = json.dumps(_without_cache_marks(item), ensure_ascii=False).encode(errors="replace")
            digest.update(text)
            images = sum(part.get("type") in _IMAGES for part in _parts(item))
            bound += tokens.ITEM_FRAMING + len(text) + images * IMAGE_TOKENS
            bound = self._counted.get(digest.digest(), bound)
        return bound, digest.digest()

    def remember(self, digest: bytes, input_tokens: int, output_tokens: int) -> None:
        # The reply's thinking may go back as a short signature, and be charged at its full length.
        self._counted[digest] = input_tokens + output_tokens


def _conversation(body: Body) -> list[Any]:
    fields = [body[name] for name in ("messages", "input") if name in body]
    return [item for field in fields for item in (field if isinstance(field, list) else [field])]


def _parts(value: object) -> Iterator[Body]:
    """Messages and their blocks, but not a tool call's arguments, which may hold anything."""
    if isinstance(value, list):
        for item in value:
            yield from _parts(item)
    elif isinstance(value, dict):
        yield value
        yield from _parts([value.get("content"), value.get("output")])


def _without_cache_marks(value: object) -> object:
    """A message without `cache_control`, which agents move to the newest message with each request."""
    if not isinstance(value, dict) or not isinstance(content := value.get("content"), list):
        return value
    blocks = [block | {"cache_control": None} if isinstance(block, dict) else block for block in content]
    return value | {"content": blocks}


def _hosted_tools(tools: object) -> Iterator[str]:
    for tool in map(_table, tools if isinstance(tools, list) else ()):
        kind = str(tool.get("type") or "function")
        if not kind.startswith(_CLIENT_TOOLS) and tool.get("execution") != "client":
            yield kind
        yield from _hosted_tools(tool.get("tools"))


def _effort(api: Api, body: Body, effort: str) -> Body:
    level = "none" if effort == "off" else effort
    if api == "chat":
        return {"reasoning_effort": level}
    if api == "responses":
        return {"reasoning": _table(body.get("reasoning")) | {"effort": level}}
    if effort == "off":
        return {"thinking": {"type": "disabled"}}
    return {"output_config": _table(body.get("output_config")) | {"effort": level.replace("minimal", "low")}}


def _unstored(body: Body) -> Body:
    """Turn off storing at the provider, and ask for the reasoning, which the agent must then send back."""
    included = listed if isinstance(listed := body.get("include"), list) else []
    if body.get("reasoning") and _SEALED_REASONING not in included:
        body = body | {"include": [*included, _SEALED_REASONING]}
    return body | {"store": False}


def _as_claude_takes(body: Body, model: str) -> Body:
    """Rewrite `thinking: disabled` for the Claudes that refuse it, or take it only at the lower efforts."""
    if _table(body.get("thinking")).get("type") != "disabled":
        return body
    profile = anthropic_model_profile(model[max(model.find("claude"), 0) :].replace(".", "-")) or {}
    config = _table(body.get("output_config"))
    if profile.get("thinking_always_enabled"):
        return body | {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"} | config}
    if profile.get("anthropic_disables_thinking_with_between_tools"):
        body = body | {"thinking": {"type": "between_tools"}}
    is_top_effort = config.get("effort") in ("xhigh", "max")
    if is_top_effort and profile.get("anthropic_disallows_top_effort_when_thinking_disabled"):
        body = body | {"output_config": config | {"effort": "high"}}
    return body


def _table(value: object) -> Body:
    return value if isinstance(value, dict) else {}
