"""How to reach each provider, from the environment and the user's endpoints."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import SecretStr

from council.config.reading.files import unknown
from council.config.schema import Settings, http_url
from council.errors import CouncilError

Kind = Literal["anthropic", "openai", "chat", "google", "openrouter", "ollama", "local"]


@dataclass(frozen=True)
class Connection:
    kind: Kind
    base_url: str | None = None
    """None is the provider's own. Ollama's is always set, to its OpenAI-compatible API."""
    key: SecretStr | None = None


class _Provider(NamedTuple):
    """The first of its variables that is set wins."""

    kind: Kind
    keys: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()


_PROVIDERS = {
    "anthropic": _Provider("anthropic", ("ANTHROPIC_API_KEY",), ("ANTHROPIC_BASE_URL",)),
    "openai": _Provider("openai", ("OPENAI_API_KEY",), ("OPENAI_BASE_URL",)),
    "google": _Provider("google", ("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("GOOGLE_GEMINI_BASE_URL",)),
    "openrouter": _Provider("openrouter", ("OPENROUTER_API_KEY",), ("OPENROUTER_BASE_URL",)),
    "ollama": _Provider("ollama", ("OLLAMA_API_KEY",), ("OLLAMA_BASE_URL", "OLLAMA_HOST")),
    "local": _Provider("local"),
}
# The libraries read the last two themselves.
_OTHER_SECRETS = ("COUNCIL_REDIS_URL", "ANTHROPIC_AUTH_TOKEN", "HF_TOKEN")


def connection(provider: str, settings: Settings, environ: Mapping[str, str]) -> Connection:
    if endpoint := settings.endpoints.get(provider):
        names = (endpoint.api_key_env,) if endpoint.api_key_env else ()
        key = _key(names, environ)
        if names and not key:
            raise _missing_key(provider, names)
        return Connection("chat", endpoint.base_url, key)
    if provider not in _PROVIDERS:
        raise CouncilError(
            f"{unknown('provider', provider, [*_PROVIDERS, *settings.endpoints])} "
            "Other servers go under [endpoints.NAME] in your council.toml."
        )
    known = _PROVIDERS[provider]
    url, key = _base_url(known, environ), _key(known.keys, environ)
    if known.kind == "openai" and url:
        return Connection("chat", url, key)
    if not key and known.kind not in ("ollama", "local"):
        raise _missing_key(provider, known.keys)
    return Connection(known.kind, url, key)


def available_providers(settings: Settings, environ: Mapping[str, str]) -> list[str]:
    """Those that lack nothing in this environment. No server is asked."""

    def available(provider: str) -> bool:
        try:
            connection(provider, settings, environ)
        except CouncilError:
            return False
        return True

    return list(filter(available, dict.fromkeys([*_PROVIDERS, *settings.endpoints])))


def key_variables(settings: Settings) -> set[str]:
    """The variables whose values are secret."""
    return {
        *_OTHER_SECRETS,
        *(name for provider in _PROVIDERS.values() for name in provider.keys),
        *(endpoint.api_key_env for endpoint in settings.endpoints.values() if endpoint.api_key_env),
        *(name for server in settings.mcp.values() for name in server.variables),
    }


def connection_variables(settings: Settings) -> set[str]:
    """The variables that decide where requests go and whose account pays."""
    return key_variables(settings) | {name for provider in _PROVIDERS.values() for name in provider.urls}


def _first_set(names: tuple[str, ...], environ: Mapping[str, str]) -> str | None:
    return next((name for name in names if environ.get(name, "").strip()), None)


def _key(names: tuple[str, ...], environ: Mapping[str, str]) -> SecretStr | None:
    if not (name := _first_set(names, environ)):
        return None
    key = environ[name].strip()
    # An HTTP library would refuse the header, and quote the key in its error.
    if not (key.isascii() and key.isprintable()):
        raise CouncilError(f"{name} holds a line break or a character that no key has. Paste it again.")
    return SecretStr(key)


def _missing_key(provider: str, names: tuple[str, ...]) -> CouncilError:
    return CouncilError(f"{provider} models need a key. Set {' or '.join(names)}.")


def _base_url(provider: _Provider, environ: Mapping[str, str]) -> str | None:
    name = _first_set(provider.urls, environ)
    text = environ[name].strip() if name else ""
    try:
        if provider.kind == "ollama":
            return _ollama_url(text)
        return http_url(text) if text else None
    except ValueError:
        raise CouncilError(f"{name} should be a URL such as https://host/v1.") from None


def _ollama_url(host: str) -> str:
    """Ollama's own variable may leave out the scheme, the host or the port."""
    if "://" not in host:
        bare = urlsplit(f"//{host}")
        address = bare.netloc if bare.hostname else f"localhost{bare.netloc}"
        host = f"http://{address}{'' if bare.port else ':11434'}{bare.path}"
    return http_url(host).removesuffix("/v1") + "/v1"
