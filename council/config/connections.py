"""A provider's address and key, and reading them from environment variables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import SecretStr

from council.config.schema import http_url
from council.errors import CouncilError
from council.records.roster import OpenAiApi

Kind = Literal[
    "anthropic", "openai", "chat", "google", "openrouter", "ollama", "local", "azure", "bedrock", "vertex"
]
"""`chat` is any other server that speaks one of OpenAI's APIs."""


@dataclass(frozen=True)
class ProviderAccess:
    """Where one provider's requests go, and whose account pays for them."""

    kind: Kind
    base_url: str | None = None
    """None is the provider's own. Ollama's is always set, to its OpenAI-compatible API."""
    key: SecretStr | None = None
    """Without one, a cloud's own library signs in."""
    api: OpenAiApi | None = None
    """What the user said that the endpoint speaks."""
    is_gateway_token: bool = False
    """The key is ANTHROPIC_AUTH_TOKEN, which goes in another header than Anthropic's own keys."""
    region: str | None = None
    project: str | None = None

    @property
    def key_text(self) -> str:
        """The key, or a placeholder: the SDKs would fill a missing one from the environment."""
        return self.key.get_secret_value() if self.key else "none"

    @property
    def login_header(self) -> dict[str, str]:
        """The key as a request made without an SDK carries it."""
        if self.kind == "anthropic" and not self.is_gateway_token:
            return {"x-api-key": self.key_text}
        if self.kind == "google":
            return {"x-goog-api-key": self.key_text}
        return {"authorization": f"Bearer {self.key_text}"}


def first_set(names: tuple[str, ...], environ: Mapping[str, str]) -> str | None:
    """The name of the first of these variables that is not blank."""
    return next((name for name in names if environ.get(name, "").strip()), None)


def read_key(names: tuple[str, ...], environ: Mapping[str, str]) -> SecretStr | None:
    if not (name := first_set(names, environ)):
        return None
    key = environ[name].strip()
    # An HTTP library would refuse the header, and quote the key in its error.
    if not (key.isascii() and key.isprintable()):
        raise CouncilError(f"{name} holds a line break or a character that no key has. Paste it again.")
    return SecretStr(key)


def read_url(names: tuple[str, ...], environ: Mapping[str, str]) -> str | None:
    if not (name := first_set(names, environ)):
        return None
    try:
        return http_url(environ[name])
    except ValueError:
        raise not_a_url(name) from None


def not_a_url(variable: str) -> CouncilError:
    return CouncilError(f"{variable} should be a URL such as https://host/v1.")
