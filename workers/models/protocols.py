"""How each protocol's model is built. An SDK is imported only when its protocol is first used.

Every SDK's own retries are off, because each request must be reserved.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from httpx2 import AsyncClient
from pydantic_ai.models import Model

from council.config.connections import ProviderAccess
from council.records.models import ModelName
from council.routing.apis import Protocol
from workers.models.watching import mark_sent

if TYPE_CHECKING:
    from openai import AsyncOpenAI
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers import Provider

CONNECT_SECONDS = 5
KEPT_CONNECTIONS = 256
ANTHROPIC_VERSION = "2023-06-01"
ANTHROPIC_LEAST_THINKING = 1024
ADDRESSES = {
    "anthropic": "https://api.anthropic.com",
    "google": "https://generativelanguage.googleapis.com",
    "ollama": "http://localhost:11434/v1",
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}

# Without this, a stream that ends early is reported as a finished reply.
_STRICT_STREAM: "OpenAIModelProfile" = {"openai_chat_streaming_requires_finish_reason": True}


@dataclass(frozen=True)
class Access:
    """What an SDK's client is made from."""

    reach: ProviderAccess
    http: AsyncClient
    login: Any
    """What `sign_in` returned, for a cloud."""
    silence_seconds: float


def address_of(reach: ProviderAccess) -> str | None:
    """The URL to send requests to. None leaves it to a cloud's SDK, which knows each region's."""
    return reach.base_url or ADDRESSES.get(reach.kind)


def needs_max_completion_tokens(name: str) -> bool:
    """Whether the model refuses `max_tokens`, as OpenAI's that reason do. Many servers know only that."""
    return bool(re.match(r"o\d|gpt-[5-9]", name))


def build_model(protocol: Protocol, name: ModelName, access: Access) -> Model:
    """pydantic-ai's model. Blocks on imports, and raises whatever an SDK makes of a name that it refuses."""
    builders = {
        "anthropic": _anthropic,
        "chat": _chat,
        "converse": _converse,
        "google": _google,
        "ollama": _ollama,
        "openrouter": _openrouter,
        "responses": _responses,
    }
    return builders[protocol](name, access)


def _anthropic(name: ModelName, access: Access) -> Model:
    from anthropic import AsyncAnthropic, AsyncAnthropicBedrock, AsyncAnthropicVertex
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider, AsyncAnthropicClient

    reach, url = access.reach, address_of(access.reach)
    common: dict[str, Any] = {"http_client": access.http, "max_retries": 0}
    client: AsyncAnthropicClient
    if reach.kind == "bedrock":
        client = AsyncAnthropicBedrock(aws_region=reach.region, base_url=url, **common)
        client.api_key = reach.key_text if reach.key else None  # It would take a blank variable for a key.
    elif reach.kind == "vertex":
        place: dict[str, Any] = {"region": reach.region, "project_id": reach.project}
        client = AsyncAnthropicVertex(
            credentials=access.login, base_url=url and f"{url}/v1", **place, **common
        )
    elif reach.is_gateway_token:
        client = AsyncAnthropic(auth_token=reach.key_text, base_url=url, **common)
    else:
        client = AsyncAnthropic(api_key=reach.key_text, base_url=url, **common)
    return AnthropicModel(name.name, provider=AnthropicProvider(anthropic_client=client))


def _converse(name: ModelName, access: Access) -> Model:
    """Bedrock's own API, for its models other than Claude. botocore sends it, from threads."""
    from botocore.config import Config
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    config = Config(
        retries={"total_max_attempts": 1},
        connect_timeout=CONNECT_SECONDS,
        read_timeout=access.silence_seconds,
        max_pool_connections=KEPT_CONNECTIONS,
        signature_version="bearer" if access.reach.key else "v4",
    )
    client = access.login.client("bedrock-runtime", endpoint_url=access.reach.base_url, config=config)
    client.meta.events.register("before-send", mark_sent)
    return BedrockConverseModel(name.name, provider=BedrockProvider(bedrock_client=client))


def _google(name: ModelName, access: Access) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import BaseGoogleProvider, GoogleProvider
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    reach, url = access.reach, address_of(access.reach)
    provider: BaseGoogleProvider
    if reach.kind == "vertex":
        provider = GoogleCloudProvider(
            credentials=access.login,
            project=reach.project,
            location=reach.region,
            base_url=url,
            http_client=access.http,
        )
    else:
        provider = GoogleProvider(api_key=reach.key_text, base_url=url, http_client=access.http)
    return GoogleModel(name.name, provider=provider, settings={"max_retries": 0})


def _responses(name: ModelName, access: Access) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel

    profile: OpenAIModelProfile = {} if access.reach.kind == "openai" else _elsewhere(name.name)
    if profile.get("supports_thinking") and name.thinking not in (None, "off"):
        # Its name says nothing, as a deployment's need not, but the user has said that it reasons.
        profile["openai_supports_encrypted_reasoning_content"] = True
    return OpenAIResponsesModel(name.name, provider=_openai_provider(access), profile=profile)


def _chat(name: ModelName, access: Access) -> Model:
    from workers.models.replies.chat import ChatModel

    return ChatModel(name.name, provider=_openai_provider(access), profile=_compatible(name.name))


def _openrouter(name: ModelName, access: Access) -> Model:
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    from workers.models.replies.chat import OpenRouterModel

    provider = OpenRouterProvider(openai_client=_openai_client(access))
    return OpenRouterModel(name.name, provider=provider, profile=_STRICT_STREAM)


def _ollama(name: ModelName, access: Access) -> Model:
    from pydantic_ai.providers.ollama import OllamaProvider

    from workers.models.replies.chat import ChatModel

    provider = OllamaProvider(openai_client=_openai_client(access))
    return ChatModel(name.name, provider=provider, profile=_compatible(name.name))


def _openai_provider(access: Access) -> "Provider[AsyncOpenAI]":
    from pydantic_ai.providers.azure import AzureProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    client: Any = _openai_client(access)  # Azure's v1 API takes OpenAI's own client.
    is_azure = access.reach.kind == "azure"
    return AzureProvider(openai_client=client) if is_azure else OpenAIProvider(openai_client=client)


def _openai_client(access: Access) -> "AsyncOpenAI":
    from openai import AsyncOpenAI

    key = access.login or access.reach.key_text
    client = AsyncOpenAI(
        base_url=address_of(access.reach), api_key=key, http_client=access.http, max_retries=0
    )
    _send_as_given(client.chat.completions, "messages", "tools")
    _send_as_given(client.responses, "input", "tools")
    return client


def _send_as_given(resource: Any, *fields: str) -> None:
    """Pass these fields of each request as `extra_body`, which the SDK sends without walking through it.

    The walk changes nothing in plain JSON, and in a long conversation takes a quarter of a step's CPU time.
    """
    create = resource.create

    def send(**arguments: Any) -> Any:
        moved = {name: arguments[name] for name in fields if isinstance(arguments.get(name), list)}
        extra_body = moved | (arguments.get("extra_body") or {})
        return create(**arguments | {name: [] for name in moved} | {"extra_body": extra_body})

    resource.create = send


def _compatible(name: str) -> "OpenAIModelProfile":
    return {
        **_STRICT_STREAM,
        **_elsewhere(name),
        "openai_chat_supports_max_completion_tokens": needs_max_completion_tokens(name),
        # Such a model comes here only by the user's `api = "chat"`, for a gateway that translates.
        "openai_chat_function_tools_require_reasoning_off": False,
        # Schemas go as written, without the rewriting that OpenAI's strict mode needs.
        "json_schema_transformer": None,
    }


def _elsewhere(name: str) -> "OpenAIModelProfile":
    """What to assume of a model at another address than OpenAI's. The library knows OpenAI's own."""
    profile: OpenAIModelProfile = {"supports_json_schema_output": True}
    if not re.match(r"o\d|gpt-\d", name):
        profile["supports_thinking"] = True
    if "gpt-oss" in name:
        profile["thinking_always_enabled"] = True
        profile["openai_reasoning_efforts"] = frozenset(("low", "medium", "high"))
    return profile
