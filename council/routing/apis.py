"""Which protocol a model is spoken to in. This imports no SDK, so that submission can ask too."""

import re
from typing import Literal

from council.config.connections import Connection
from council.records.models import ModelName
from council.records.roster import OpenAiApi

Protocol = Literal["anthropic", "chat", "converse", "google", "ollama", "openrouter", "responses"]

_ALWAYS = re.compile(r"gpt-(5\.[6-9]|[6-9])|(gpt-5|o\d)[\w.-]*-(codex|pro)\b")
_WHEN_ASKED_TO_THINK = re.compile(r"gpt-5\.[45]")


def needs_responses(name: ModelName) -> bool:
    """Whether OpenAI refuses this model over Chat Completions, at least when it is given tools."""
    thinks = name.thinking not in (None, "off")
    return bool(_ALWAYS.match(name.name) or (thinks and _WHEN_ASKED_TO_THINK.match(name.name)))


def protocol_of(name: ModelName, reach: Connection, api: OpenAiApi | None) -> Protocol:
    """`api` is the model's own setting, which goes before its endpoint's."""
    match reach.kind:
        case "openai" | "azure":
            return api or "responses"
        case "chat":
            return api or reach.api or ("responses" if needs_responses(name) else "chat")
        case "local":
            return "chat"
        case "bedrock":
            return "anthropic" if is_claude(name) else "converse"
        case "vertex":
            return "anthropic" if is_claude(name) else "google"
        case kind:
            return kind


def is_claude(name: ModelName) -> bool:
    return bool(re.search(r"^claude-|anthropic\.claude-", name.name))
