"""The thinking levels that each protocol can really ask of a model, from pydantic-ai's profile of it."""

from collections.abc import Collection, Mapping
from typing import Any

from council.records.models import THINKING_LEVELS
from council.routing.apis import Protocol

BY_NAME: tuple[Protocol, ...] = ("responses", "chat", "ollama")
"""These take a level by its name, so whatever the registry lists can be sent."""


def levels_of(protocol: Protocol, profile: Mapping[str, Any]) -> list[str]:
    always = profile.get("thinking_always_enabled")
    if not (always or profile.get("supports_thinking")):
        return ["off"]
    return [*([] if always else ["off"]), *_thinking_levels(protocol, profile)]


def nearest(wanted: str, levels: Collection[str]) -> str:
    """The nearest thinking level that a model has.

    Of two equally near, the cheaper. Whoever asks for any thinking gets some, if the model has any.
    """
    rank = THINKING_LEVELS.index
    choices = [level for level in levels if wanted == "off" or level != "off"] or ["off"]
    return min(choices, key=lambda level: (abs(rank(level) - rank(wanted)), rank(level)))


def _thinking_levels(protocol: Protocol, profile: Mapping[str, Any]) -> list[str]:
    def if_supported(level: str, flag: str) -> list[str]:
        return [level] if profile.get(flag) else []

    common = ["low", "medium", "high"]
    if protocol == "converse":
        return common
    if protocol == "openrouter":
        return [*common, "max"]
    if protocol == "google":
        named = profile.get("google_thinking_levels")
        return [level.lower() for level in named] if named else ["minimal", *common]
    if protocol == "anthropic":
        if not profile.get("anthropic_supports_effort"):
            return list(THINKING_LEVELS[1:])  # Each is a budget of tokens.
        highest = if_supported("max", "anthropic_supports_max_effort")
        return [*common, *if_supported("xhigh", "anthropic_supports_xhigh_effort"), *highest]
    api = "responses" if protocol == "responses" else "chat"
    listed = profile.get("openai_reasoning_efforts")
    unlisted = ["minimal"] if profile.get("openai_supports_minimal_reasoning_effort", True) else []
    below_max = [*unlisted, *common, "xhigh"] if listed is None else sorted(listed - {"none", "max"})
    return [*below_max, *if_supported("max", f"openai_{api}_supports_max_reasoning_effort")]
