"""The harnesses that one machine has, and the providers that each can work with there."""

import os
import shutil
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from council.config.connections import Kind, ProviderAccess
from council.config.harnesses import Api, Harness, HarnessPreset
from council.config.providers import available_providers, connection
from council.config.schema import Settings
from council.errors import CouncilError, unknown
from council.records.models import LOGIN, UNMETERED, ModelName
from council.records.roster import OpenAiApi
from council.routing.apis import protocol_of

SPOKEN: dict[Kind, tuple[Api, ...]] = {
    "anthropic": ("messages",),
    "openai": ("chat", "responses"),
    "chat": ("chat", "responses"),
    "azure": ("chat", "responses"),
    "openrouter": ("chat", "responses", "messages"),
    "ollama": ("chat", "responses", "messages"),
}
"""Requests are passed through, never translated."""
API_NAMES = {"chat": "Chat Completions", "responses": "Responses", "messages": "Anthropic Messages"}
ARGUMENT_BYTES = 120_000
"""Linux passes no argument longer than 128 KiB."""
OWN_PROMPT_TOKENS = 50_000
"""About what `claude` and `codex` must reserve for their own prompt and tools, before any task."""


@cache
def presets() -> dict[str, HarnessPreset]:
    tables = tomllib.loads(Path(__file__).with_name("harnesses.toml").read_text())
    return {name: HarnessPreset.model_validate(table) for name, table in tables.items()}


def find_harness(name: str, settings: Settings) -> Harness:
    own, preset = settings.harnesses.get(name), presets().get(name)
    if own and own.command:
        return own
    if preset:
        added = {"login": own.login, "ignore": preset.ignore + own.ignore} if own else {}
        return preset.model_copy(update=added)
    if own:
        raise CouncilError(f'[harnesses.{name}] needs a command, such as ["{name}", "{{task}}"].')
    raise CouncilError(
        f"{unknown('harness', name, [*presets(), *settings.harnesses])} "
        "Others go under [harnesses.NAME] in your council.toml."
    )


def harness_for(
    name: str, model: ModelName, api: OpenAiApi | None, reach: ProviderAccess, settings: Settings
) -> Harness:
    """The harness as it runs on this model: in Responses, if the model needs that or a setting says so."""
    harness = find_harness(name, settings)
    if not isinstance(harness, HarnessPreset) or not harness.for_responses:
        return harness
    # OpenAI and Azure serve both APIs, so they are like any other server here.
    server = replace(reach, kind="chat") if reach.kind in ("openai", "azure") else reach
    return harness.speaking_responses() if protocol_of(model, server, api) == "responses" else harness


def program_of(name: str, harness: Harness) -> Path:
    program = Path(harness.command[0])
    # A worker starts elsewhere, so a relative folder on PATH would not be the same one.
    folders = os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))
    if found := shutil.which(os.path.expanduser(program), path=folders):  # noqa: PTH111
        return Path(found)
    remedy = f"Install it: {harness.install}" if isinstance(harness, HarnessPreset) else "Check its command."
    raise CouncilError(f"The harness {name} runs {program}, which was not found or cannot be run. {remedy}")


def check_pairing(name: str, provider: str, settings: Settings, environ: Mapping[str, str]) -> None:
    harness = find_harness(name, settings)
    if provider == UNMETERED:
        return _check_login(name, harness)
    reach = connection(provider, settings, environ)
    if reach.kind == "azure" and not reach.key:
        raise CouncilError(f"The harness {name} cannot sign in with Entra ID. Set AZURE_OPENAI_API_KEY.")
    if not (spoken := SPOKEN.get(reach.kind, ())):
        raise CouncilError(f"No harness can use {provider} models. Give {name} another provider's model.")
    if harness.api and harness.api not in spoken:
        raise CouncilError(
            f"The harness {name} speaks {API_NAMES[harness.api]}, and {provider} does not. "
            "Give it another provider's model, or use another harness."
        )
    return None


def available_harnesses(settings: Settings, environ: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """The harnesses whose program is on this machine, each with the providers that it can use."""

    def works(name: str, provider: str) -> bool:
        try:
            program_of(name, find_harness(name, settings))
            check_pairing(name, provider, settings, environ)
        except CouncilError:
            return False
        return True

    providers = [*available_providers(settings, environ), UNMETERED]
    pairs = {
        name: tuple(provider for provider in providers if works(name, provider))
        for name in (*presets(), *settings.harnesses)
    }
    return {name: paired for name, paired in pairs.items() if paired}


def check_login_exists(name: str, harness: Harness) -> None:
    """Refuse a lent login whose files are not on this machine. They are not read."""
    in_keychain = harness.keychain if isinstance(harness, HarnessPreset) and sys.platform == "darwin" else {}
    for file in harness.login or ():
        if file not in in_keychain and not os.path.isfile(Path.home() / file):  # noqa: PTH113
            raise CouncilError(f"The login of {name}, ~/{file}, is not there. Log in with {name} first.")


def _check_login(name: str, harness: Harness) -> None:
    if not isinstance(harness, HarnessPreset):
        return
    if not harness.unmetered:
        raise CouncilError(f"The preset {name} is always metered. Drop `{LOGIN}` or `metered: false`.")
    # A repository's files can ask for an unmetered agent, but only the user can lend a login.
    if harness.login is None:
        raise CouncilError(
            f"An unmetered {name} needs your login. List its files as `login` under [harnesses.{name}] "
            "in your own council.toml, as `council init --lend-logins` does. That opens the network to it."
        )
