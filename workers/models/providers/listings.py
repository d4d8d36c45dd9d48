"""What a provider says about its models when it is asked, which costs nothing."""

import asyncio
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2

from council.config.connections import ProviderAccess
from workers.models.failures.classification import meaning
from workers.models.protocols import ANTHROPIC_VERSION, address_of

ASK_SECONDS = 10
# As Anthropic, Google, vLLM, Groq and OpenRouter name them.
_CONTEXT_FIELDS = ("max_input_tokens", "inputTokenLimit", "max_model_len", "context_window", "context_length")
_OUTPUT_FIELDS = ("outputTokenLimit", "max_completion_tokens", "max_output_tokens")


class ListedLimits(NamedTuple):
    """A model's limits, in tokens. None where its provider does not say."""

    context: int | None = None
    output: int | None = None


class Listings:
    """Asks one provider about its models."""

    def __init__(self, reach: ProviderAccess, http: httpx2.AsyncClient) -> None:
        self.url, self.http = address_of(reach) or "", http
        self.headers = reach.login_header
        if reach.kind == "anthropic":
            self.headers["anthropic-version"] = ANTHROPIC_VERSION
        self._reach = reach
        self._limits: dict[str, ListedLimits] = {}
        self._asking = asyncio.Lock()

    async def check(self, name: str) -> str | None:
        """What is wrong with the address, the key or the model, as far as a listing shows."""
        kind = self._reach.kind
        if kind in ("bedrock", "vertex") or (kind == "azure" and not self._reach.key):
            return None  # Signing in was the check: listing takes other rights than asking does.
        # OpenRouter lists its models to anyone, and not under every name it takes, so ask about the key.
        path = "/key" if kind == "openrouter" else self._path(name)
        try:
            response = await self._get(path)
        except httpx2.HTTPError as error:
            return f"could not reach {self.url}: {str(error) or type(error).__name__}"
        if path == "/models" and response.status_code == 404:
            return f"{self.url} does not list its models; check the address, which usually ends in /v1"
        if not response.is_success:
            return f"{meaning(response.status_code)} (HTTP {response.status_code})"
        if path != "/models" or kind == "azure":  # Azure lists models, and is asked for deployments.
            return None
        try:
            listed = [entry["id"] for entry in response.json()["data"] or []]
        except (ValueError, LookupError, TypeError):
            return f"{self.url} did not answer with a list of models; check the address"
        if name in listed or f"{name}:latest" in listed:
            return None
        return f"{self.url} does not list this model; it has {', '.join(map(str, listed)) or 'none'}"

    async def limits(self, name: str) -> ListedLimits:
        """A model's limits. They are asked for once, unless the server is out of reach or overloaded."""
        if self._reach.kind not in ("anthropic", "google", "openrouter", "chat"):
            return ListedLimits()
        async with self._asking:
            if name not in self._limits and (said := await self._ask_for_limits(name)) is not None:
                self._limits[name] = said
        return self.known_limits(name)

    def known_limits(self, name: str) -> ListedLimits:
        return self._limits.get(name, ListedLimits())

    async def _ask_for_limits(self, name: str) -> ListedLimits | None:
        try:
            response = await self._get(self._path(name))
            if response.status_code in (429, 502, 503, 529):
                return None
            return _limits_in(response.raise_for_status().json(), name)
        except httpx2.ConnectError:
            return None
        except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError):
            return ListedLimits()

    def _path(self, name: str) -> str:
        one = {"anthropic": "/v1/models/", "google": "/v1beta/models/", "openai": "/models/"}
        return one[self._reach.kind] + quote(name) if self._reach.kind in one else "/models"

    async def _get(self, path: str) -> httpx2.Response:
        return await self.http.get(self.url + path, headers=self.headers, timeout=ASK_SECONDS)


def _limits_in(answer: Any, name: str) -> ListedLimits:
    entry = {each["id"]: each for each in answer["data"]}[name] if "data" in answer else answer
    entry = entry | (entry.get("top_provider") or {})

    def first(fields: tuple[str, ...]) -> int | None:
        return next((count for field in fields if type(count := entry.get(field)) is int and count > 0), None)

    # Only Anthropic's `max_tokens` is known to mean the output.
    is_anthropic = entry.get("type") == "model"
    return ListedLimits(first(_CONTEXT_FIELDS), first(("max_tokens",) if is_anthropic else _OUTPUT_FIELDS))
