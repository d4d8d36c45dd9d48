"""What can be seen to be wrong with a model from its name and settings alone."""

from council.config.clouds import CLOUDS
from council.config.schema import Settings
from council.errors import CouncilError
from council.records.models import ModelName
from council.records.roster import ModelFacts
from council.routing.apis import is_claude

_OWN_PROTOCOL = ("anthropic", "bedrock", "google", "vertex")
_CANNOT_SPEAK = {"chat": _OWN_PROTOCOL, "responses": (*_OWN_PROTOCOL, "local", "ollama", "openrouter")}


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
