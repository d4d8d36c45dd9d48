"""Which API a model is asked through, and whether its settings suit that. No SDK is imported here."""

import re
from typing import Literal

from council.config.clouds import CLOUDS
from council.config.connections import ProviderAccess
from council.config.schema import Settings
from council.errors import CouncilError
from council.records.models import ModelName
from council.records.roster import ModelFacts, OpenAiApi

Protocol = Literal["anthropic", "chat", "converse", "google", "ollama", "openrouter", "responses"]

_ALWAYS = re.compile(r"gpt-(5\.[6-9]|[6-9])|(gpt-5|o\d)[\w.-]*-(codex|pro)\b")
_WHEN_ASKED_TO_THINK = re.compile(r"gpt-5\.[45]")

_OWN_PROTOCOL = ("anthropic", "bedrock", "google", "vertex")
_CANNOT_SPEAK = {"chat": _OWN_PROTOCOL, "responses": (*_OWN_PROTOCOL, "local", "ollama", "openrouter")}


def needs_responses(name: ModelName) -> bool:
    """Whether OpenAI refuses this model over Chat Completions, at least when it is given tools."""
    thinks = name.thinking not in (None, "off")
    return bool(_ALWAYS.match(name.name) or (thinks and _WHEN_ASKED_TO_THINK.match(name.name)))


def protocol_of(name: ModelName, reach: ProviderAccess, api: OpenAiApi | None) -> Protocol:
    """The protocol to ask a model in. `api` is the model's own setting, which goes first."""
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


def check_model(name: ModelName, settings: Settings) -> None:
    """Raise `CouncilError` if no worker could use this model as it is set up, whatever its keys."""
    facts, table = settings.models.get(name.plain, ModelFacts()), f'[models."{name.plain}"]'
    provider = None if name.provider in settings.endpoints else name.provider
    if provider == "openrouter" and "/" not in name.name:
        raise CouncilError(
            f"{name.plain} lacks the model's maker. Write openrouter/MAKER/NAME, "
            "such as openrouter/qwen/qwen3-coder."
        )
    if facts.api and provider in _CANNOT_SPEAK[facts.api]:
        raise CouncilError(
            f"{table}: `api` is for openai and azure models and your own endpoints. Leave it out."
        )
    takes_cache = provider == "anthropic" or (provider in ("bedrock", "vertex") and is_claude(name))
    if facts.cache and not takes_cache:
        raise CouncilError(f"{table}: `cache` is for Claude on anthropic, bedrock or vertex. Leave it out.")
    # The settings refuse this too, but do not know the models that a team or a flow names.
    if provider in CLOUDS and (secrets := sorted(set(CLOUDS[provider].secrets).intersection(settings.env))):
        raise CouncilError(
            f"--env {secrets[0]}: council signs in with it for {name.plain}, so members may not see it. "
            "If the tests need one, give them their own under another name."
        )
