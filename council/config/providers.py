"""How to reach each provider, from the environment and the user's endpoints."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from council.config.clouds import CLOUDS
from council.config.connections import Kind, ProviderAccess, first_set, not_a_url, read_key, read_url
from council.config.schema import Settings, http_url
from council.errors import CouncilError, unknown
from council.masking import redis_passwords

_GATEWAY_TOKEN = "ANTHROPIC_AUTH_TOKEN"


class _Provider(NamedTuple):
    """A provider's variables for its key and its address. Of each, the first that is set wins."""

    kind: Kind
    keys: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()


_PROVIDERS = {
    "anthropic": _Provider("anthropic", ("ANTHROPIC_API_KEY", _GATEWAY_TOKEN), ("ANTHROPIC_BASE_URL",)),
    "openai": _Provider("openai", ("OPENAI_API_KEY",), ("OPENAI_BASE_URL",)),
    "google": _Provider("google", ("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("GOOGLE_GEMINI_BASE_URL",)),
    "openrouter": _Provider("openrouter", ("OPENROUTER_API_KEY",), ("OPENROUTER_BASE_URL",)),
    "ollama": _Provider("ollama", ("OLLAMA_API_KEY",), ("OLLAMA_BASE_URL", "OLLAMA_HOST")),
    "local": _Provider("local"),
}
_OTHER_SECRETS = ("COUNCIL_REDIS_URL", "HF_TOKEN")


def connection(provider: str, settings: Settings, environ: Mapping[str, str]) -> ProviderAccess:
    """How to reach a provider, or a `CouncilError` that says what to set. The user's endpoints go first."""
    if endpoint := settings.endpoints.get(provider):
        names = (endpoint.api_key_env,) if endpoint.api_key_env else ()
        key = read_key(names, environ)
        if names and not key:
            raise _missing_key(provider, names)
        return ProviderAccess("chat", endpoint.base_url, key, endpoint.api)
    if provider in CLOUDS:
        return CLOUDS[provider].connect(environ)
    if provider not in _PROVIDERS:
        raise CouncilError(
            f"{unknown('provider', provider, _provider_names(settings))} "
            "Other servers go under [endpoints.NAME] in your council.toml."
        )
    known = _PROVIDERS[provider]
    url = _ollama_url(known.urls, environ) if known.kind == "ollama" else read_url(known.urls, environ)
    key = read_key(known.keys, environ)
    if known.kind == "openai" and url:
        return ProviderAccess("chat", url, key)
    if not key and known.kind not in ("ollama", "local"):
        raise _missing_key(provider, known.keys)
    return ProviderAccess(
        known.kind, url, key, is_gateway_token=first_set(known.keys, environ) == _GATEWAY_TOKEN
    )


def available_providers(settings: Settings, environ: Mapping[str, str]) -> list[str]:
    """The providers that are fully set up in this environment. No server is asked."""

    def available(provider: str) -> bool:
        try:
            connection(provider, settings, environ)
        except CouncilError:
            return False
        return True

    return list(filter(available, _provider_names(settings)))


def key_variables(settings: Settings) -> set[str]:
    """The variables whose values are secret, and so are masked wherever they show up."""
    return _own_secrets(settings).union(*(cloud.secrets for cloud in CLOUDS.values()))


def secret_values(settings: Settings, environ: Mapping[str, str]) -> set[str]:
    """The keys and Redis passwords that must be masked in whatever is shown or stored."""
    keys = {environ.get(name, "").strip() for name in key_variables(settings) - {"COUNCIL_REDIS_URL"}}
    configured = settings.redis_url.get_secret_value() if settings.redis_url else ""
    return keys | redis_passwords(configured) | redis_passwords(environ.get("COUNCIL_REDIS_URL", ""))


def withheld_variables(settings: Settings) -> set[str]:
    """The secrets that not even `--env` gives to a member.

    A cloud's are among them only if the settings name one of its models: a project's tests may need them.
    """
    chains = (model for chain in settings.aliases.values() for model in chain)
    named = [*settings.members, *settings.judge, *settings.tiers.values(), *settings.models, *chains]
    # A harness's name may come before the provider's.
    providers = {name.partition("/")[0].rpartition(":")[2] for name in (*named, settings.main or "")}
    in_use = providers.intersection(CLOUDS).difference(settings.endpoints)
    return _own_secrets(settings).union(*(CLOUDS[name].secrets for name in in_use))


def connection_variables(settings: Settings, environ: Mapping[str, str]) -> set[str]:
    """The variables that decide where requests go and whose account pays; a cloud's, if it is set up."""
    clouds = set(available_providers(settings, environ)).intersection(CLOUDS).difference(settings.endpoints)
    return _own_secrets(settings).union(
        *(provider.urls for provider in _PROVIDERS.values()),
        *((*CLOUDS[name].secrets, *CLOUDS[name].others) for name in clouds),
    )


def _provider_names(settings: Settings) -> list[str]:
    return list(dict.fromkeys([*_PROVIDERS, *CLOUDS, *settings.endpoints]))


def _own_secrets(settings: Settings) -> set[str]:
    return {
        *_OTHER_SECRETS,
        *(name for provider in _PROVIDERS.values() for name in provider.keys),
        *(endpoint.api_key_env for endpoint in settings.endpoints.values() if endpoint.api_key_env),
        *(name for server in settings.mcp.values() for name in server.variables),
    }


def _missing_key(provider: str, names: tuple[str, ...]) -> CouncilError:
    return CouncilError(f"{provider} models need a key. Set {' or '.join(names)}.")


def _ollama_url(names: tuple[str, ...], environ: Mapping[str, str]) -> str:
    """Ollama's own variable may leave out the scheme, the host or the port."""
    name = first_set(names, environ) or names[0]
    host = environ.get(name, "").strip()
    try:
        if "://" not in host:
            bare = urlsplit(f"//{host}")
            address = bare.netloc if bare.hostname else f"localhost{bare.netloc}"
            host = f"http://{address}{'' if bare.port else ':11434'}{bare.path}"
        return http_url(host).removesuffix("/v1") + "/v1"
    except ValueError:
        raise not_a_url(name) from None
