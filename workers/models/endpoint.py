"""One provider's address and key, with the HTTP client that all its requests share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import anyio.to_thread
import httpx2
from pydantic_ai import models as ai
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from council.config.connections import ProviderAccess
from council.records.failure import Failure
from council.records.models import ModelName
from council.records.roster import CacheTime
from council.records.usage import Usage
from council.routing.apis import Protocol
from workers.models.efforts import BY_NAME, levels_of, nearest
from workers.models.exchange import Request, RequestFailed, Response
from workers.models.protocols import (
    ANTHROPIC_LEAST_THINKING,
    CONNECT_SECONDS,
    KEPT_CONNECTIONS,
    Access,
    build_model,
)
from workers.models.providers.listings import Listings
from workers.models.providers.ollama_chat import NativeChat
from workers.models.stream import stream_reply

BOTOCORE_THREADS = 1024


@dataclass(frozen=True)
class Options:
    """What all of one attempt's requests ask for."""

    thinking: str | None = None
    cache: CacheTime | None = None
    ollama_context: int | None = None
    """Set if the server is Ollama itself, which is then asked through its own API."""


class ModelEndpoint:
    """Sends requests to one provider. Building it, or a model of it, blocks on imports and certificates."""

    def __init__(self, connection: ProviderAccess, protocol: Protocol, silence_seconds: float) -> None:
        self._reach, self._protocol = connection, protocol
        self._silence_seconds = silence_seconds
        self._refuse_off: set[str] = set()
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        self._http = httpx2.AsyncClient(
            timeout=timeout,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=KEPT_CONNECTIONS),
            trust_env=connection.kind != "local",
        )
        self.listings = Listings(connection, self._http)
        if protocol == "ollama":
            self._http = httpx2.AsyncClient(timeout=timeout, transport=NativeChat(self._http))

    def model(self, name: ModelName, login: object) -> ai.Model:
        return build_model(
            self._protocol, name, Access(self._reach, self._http, login, self._silence_seconds)
        )

    def effort(self, model: ai.Model, wanted: str, listed: Sequence[str] | None) -> str:
        """The thinking level to run at. `listed` are the levels that the registry gives the model."""
        level = nearest(wanted, listed) if listed else wanted
        if listed and self._protocol in BY_NAME:
            return level
        return nearest(level, levels_of(self._protocol, model.profile))

    def most_output(self, model: ai.Model) -> int | None:
        """The highest output cap that the model takes, if the library or the provider's listing says."""
        known = cast(int | None, model.profile.get("anthropic_max_output_tokens"))
        return known or self.listings.known_limits(model.model_name).output

    async def send(self, model: ai.Model, options: Options, request: Request) -> Response:
        """The reply, or `RequestFailed`. A model that refuses to stop thinking is not asked to again."""
        if options.thinking == "off" and model.model_name in self._refuse_off:
            options = replace(options, thinking=None)
        if self._protocol == "converse":  # Each open request takes a thread, and anyio allows 40.
            anyio.to_thread.current_default_thread_limiter().total_tokens = BOTOCORE_THREADS
        settings, parameters = self._settings(request, options), _parameters(request)
        try:
            return await stream_reply(model, request, settings, parameters, self._silence_seconds, self._http)
        except RequestFailed as failed:
            if options.thinking != "off" or not _refuses_thinking_level(failed):
                raise self._with_remedy(failed) from None
        self._refuse_off.add(model.model_name)
        return await self.send(model, options, request)  # The refusal was free, so the reservation stands.

    async def close(self) -> None:
        await self._http.aclose()

    def _with_remedy(self, failed: RequestFailed) -> RequestFailed:
        elsewhere = self._protocol == "responses" and self._reach.kind != "openai"
        if elsewhere and (failed.failure is Failure.UNKNOWN_MODEL or failed.status == 405):
            remedy = 'If the server has only Chat Completions, set `api = "chat"` under `[models."NAME"]`.'
            return replace(failed, message=f"{failed.message.rstrip('.')}. {remedy}")
        return failed

    def _settings(self, request: Request, options: Options) -> ModelSettings:
        protocol, thinking = self._protocol, options.thinking
        settings: dict[str, object] = {"max_tokens": request.output_cap}
        no_room_to_think = protocol == "anthropic" and request.output_cap <= ANTHROPIC_LEAST_THINKING
        if thinking:
            settings["thinking"] = False if thinking == "off" or no_room_to_think else thinking
        if thinking not in (None, "off") and protocol in BY_NAME:
            settings["openai_reasoning_effort"] = thinking  # Or the library would map it once more.
        if protocol == "responses":
            # No summary of the reasoning is asked for: OpenAI refuses that to unverified organisations.
            settings["openai_store"] = False
        # A cache write costs extra, and pays only if the conversation goes on.
        if request.tools and protocol not in ("chat", "google", "ollama") and self._reach.kind != "chat":
            settings["cache"] = (protocol == "anthropic" and options.cache) or True
        if options.ollama_context:
            settings["extra_body"] = {"num_ctx": options.ollama_context}
        if request.seed is not None and self._reach.kind == "local":
            settings["seed"] = request.seed
        if request.temperature is not None:
            settings["temperature"] = request.temperature
        return cast(ModelSettings, settings)


def _refuses_thinking_level(failed: RequestFailed) -> bool:
    free = failed.usage == Usage() and not failed.transient
    return free and bool(
        failed.status in (400, 422) and re.search(r"reasoning|think|effort", failed.message, re.I)
    )


def _parameters(request: Request) -> ai.ModelRequestParameters:
    tools = [
        ToolDefinition(
            name=t.name, description=t.description, parameters_json_schema=t.parameters, strict=False
        )
        for t in request.tools
    ]
    if request.schema is None:
        return ai.ModelRequestParameters(function_tools=tools)
    reply = OutputObjectDefinition(request.schema, name="reply")
    return ai.ModelRequestParameters(function_tools=tools, output_mode="native", output_object=reply)
