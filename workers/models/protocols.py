"""How each kind of provider is spoken to. An SDK is imported only when its kind is first used.

Every SDK's own retries are off, because each request must be reserved.
"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import quote

from httpx2 import AsyncClient
from pydantic_ai.models import Model

if TYPE_CHECKING:
    from openai import AsyncOpenAI
    from pydantic_ai.profiles.openai import OpenAIModelProfile

ModelBuilder = Callable[[str], Model]

ADDRESSES = {
    "anthropic": "https://api.anthropic.com",
    "google": "https://generativelanguage.googleapis.com",
    "ollama": "http://localhost:11434/v1",
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}

# Without this, a stream that ends early is reported as a finished reply.
_STRICT_STREAM: "OpenAIModelProfile" = {"openai_chat_streaming_requires_finish_reason": True}


def _anthropic(url: str, key: str, http: AsyncClient) -> ModelBuilder:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(base_url=url, api_key=key, http_client=http, max_retries=0)
    provider = AnthropicProvider(anthropic_client=client)
    return lambda name: AnthropicModel(name, provider=provider)


def _google(url: str, key: str, http: AsyncClient) -> ModelBuilder:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(base_url=url, api_key=key, http_client=http)
    return lambda name: GoogleModel(name, provider=provider, settings={"max_retries": 0})


def _openai(url: str, key: str, http: AsyncClient) -> ModelBuilder:
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=_openai_client(url, key, http))
    return lambda name: OpenAIResponsesModel(name, provider=provider)


def _openrouter(url: str, key: str, http: AsyncClient) -> ModelBuilder:
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    from workers.models.replies.chat import OpenRouterModel

    provider = OpenRouterProvider(openai_client=_openai_client(url, key, http))
    return lambda name: OpenRouterModel(name, provider=provider, profile=_STRICT_STREAM)


def _ollama(url: str, key: str, http: AsyncClient) -> ModelBuilder:
    from pydantic_ai.providers.ollama import OllamaProvider

    from workers.models.replies.chat import ChatModel

    provider = OllamaProvider(openai_client=_openai_client(url, key, http))
    return lambda name: ChatModel(name, provider=provider, profile=_compatible(name))


def _chat(url: str, key: str, http: AsyncClient) -> ModelBuilder:
    from pydantic_ai.providers.openai import OpenAIProvider

    from workers.models.replies.chat import ChatModel

    provider = OpenAIProvider(openai_client=_openai_client(url, key, http))
    return lambda name: ChatModel(name, provider=provider, profile=_compatible(name))


BUILDERS = {
    "anthropic": _anthropic,
    "chat": _chat,
    "google": _google,
    "local": _chat,
    "ollama": _ollama,
    "openai": _openai,
    "openrouter": _openrouter,
}


def model_listing(kind: str, name: str, key: str) -> tuple[str, dict[str, str]]:
    """The path and headers of a request that costs nothing and shows whether the key and model work."""
    if kind == "anthropic":
        return f"/v1/models/{quote(name)}", {"x-api-key": key, "anthropic-version": "2023-06-01"}
    if kind == "google":
        return f"/v1beta/models/{quote(name)}", {"x-goog-api-key": key}
    # OpenRouter lists its models to anyone, and not under every name it takes, so ask about the key.
    path = {"openai": f"/models/{quote(name)}", "openrouter": "/key"}.get(kind, "/models")
    return path, {"authorization": f"Bearer {key}"}


def _openai_client(url: str, key: str, http: AsyncClient) -> "AsyncOpenAI":
    from openai import AsyncOpenAI

    return AsyncOpenAI(base_url=url, api_key=key, http_client=http, max_retries=0)


def _compatible(name: str) -> "OpenAIModelProfile":
    return {
        **_STRICT_STREAM,
        # Many servers ignore the newer field, while OpenAI's reasoning models refuse the older one.
        "openai_chat_supports_max_completion_tokens": bool(re.match(r"o\d|gpt-[5-9]", name)),
        "supports_json_schema_output": True,
        "supports_thinking": True,
        # Schemas go as written, without the rewriting that OpenAI's strict mode needs.
        "json_schema_transformer": None,
    }
