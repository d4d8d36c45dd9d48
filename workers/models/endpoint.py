"""One provider's address and key, with the HTTP client that all its requests share."""

import asyncio
from collections.abc import Sequence
from typing import cast

import httpx2
from pydantic_ai import models as ai
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from council.config.providers import Connection
from council.records.failure import Failure
from council.records.models import ModelName
from council.records.usage import Usage
from council.routing.effort import nearest
from workers.models import protocols
from workers.models.efforts import OPENAI_KINDS, levels_of
from workers.models.exchange import Request, RequestFailed, Response
from workers.models.failures import classify, meaning
from workers.models.messages import to_messages, to_step

CONNECT_SECONDS = 5
CHECK_SECONDS = 10
ANTHROPIC_LEAST_THINKING = 1024


class Endpoint:
    """Building one, or one of its models, blocks on imports and certificates."""

    def __init__(self, connection: Connection, silence_seconds: float) -> None:
        self._kind = connection.kind
        self._url = (connection.base_url or protocols.ADDRESSES[connection.kind]).rstrip("/")
        # The SDKs would fill a missing key from the environment, and send it to this address.
        self._key = connection.key.get_secret_value() if connection.key else "none"
        self._silence_seconds = silence_seconds
        self._http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64),
            trust_env=connection.kind != "local",
        )
        self._build = protocols.BUILDERS[connection.kind](self._url, self._key, self._http)

    def model(self, name: ModelName) -> ai.Model:
        return self._build(name.name)

    def effort(self, model: ai.Model, wanted: str, listed: Sequence[str] | None) -> str:
        """`listed` are the levels that the registry gives the model."""
        level = nearest(wanted, listed) if listed else wanted
        if listed and self._kind in OPENAI_KINDS:
            return level
        return nearest(level, levels_of(self._kind, model.profile))

    async def send(self, model: ai.Model, thinking: str | None, request: Request) -> Response:
        messages = to_messages(request.steps)
        settings = self._settings(request, thinking)
        parameters = _parameters(request)
        loop = asyncio.get_running_loop()
        silence = asyncio.timeout(self._silence_seconds)
        try:
            async with silence, model.request_stream(messages, settings, parameters) as stream:
                async for _ in stream:
                    silence.reschedule(loop.time() + self._silence_seconds)
                reply = stream.get()
            step = to_step(reply)
        except Exception as error:
            if silence.expired():
                message = f"the model was silent for {self._silence_seconds:g} s"
                raise RequestFailed(Failure.TIMEOUT, message) from None
            raise classify(error) from None
        stated_reason = (reply.provider_details or {}).get("finish_reason")
        if reply.finish_reason is None and stated_reason is None:
            raise RequestFailed(Failure.PROVIDER, "the stream ended before the reply did", transient=True)
        usage = _usage(reply.usage)
        if reply.finish_reason == "content_filter":
            raise RequestFailed(Failure.PROVIDER, "the provider's content filter stopped the reply", usage)
        if reply.finish_reason == "error":
            message = f"the provider ended the reply with an error ({stated_reason})"
            raise RequestFailed(Failure.PROVIDER, message, usage, transient=True)
        return Response(step, usage, reply.model_name)

    async def check(self, name: ModelName) -> str | None:
        """What is wrong, found by asking which models there are."""
        path, headers = protocols.model_listing(self._kind, name.name, self._key)
        try:
            response = await self._http.get(self._url + path, headers=headers, timeout=CHECK_SECONDS)
        except httpx2.HTTPError as error:
            return f"could not reach {self._url}: {str(error) or type(error).__name__}"
        if path == "/models" and response.status_code == 404:
            return f"{self._url} does not list its models; check the address, which usually ends in /v1"
        if not response.is_success:
            return f"{meaning(response.status_code)} (HTTP {response.status_code})"
        if path != "/models":
            return None
        try:
            listed = [entry["id"] for entry in response.json()["data"] or []]
        except (ValueError, LookupError, TypeError):
            return f"{self._url} did not answer with a list of models; check the address"
        if name.name in listed or f"{name.name}:latest" in listed:
            return None
        return f"{self._url} does not list this model; it has {', '.join(map(str, listed)) or 'none'}"

    async def close(self) -> None:
        await self._http.aclose()

    def _settings(self, request: Request, thinking: str | None) -> ModelSettings:
        settings: dict[str, object] = {"max_tokens": request.output_cap}
        no_room_to_think = self._kind == "anthropic" and request.output_cap <= ANTHROPIC_LEAST_THINKING
        if thinking:
            settings["thinking"] = False if thinking == "off" or no_room_to_think else thinking
        if thinking not in (None, "off") and self._kind in OPENAI_KINDS:
            settings["openai_reasoning_effort"] = thinking  # Or the library would map it once more.
        # A cache write costs extra, and pays only if the conversation goes on.
        if request.tools and self._kind in ("anthropic", "openai", "openrouter"):
            settings["cache"] = True
        if request.seed is not None and self._kind == "local":
            settings["seed"] = request.seed
        if request.temperature is not None:
            settings["temperature"] = request.temperature
        return cast(ModelSettings, settings)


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


def _usage(reported: RequestUsage) -> Usage | None:
    # pydantic-ai reports missing usage as zeros, and counts cached tokens within the input.
    if not reported.input_tokens:
        return None
    return Usage(
        input=max(reported.input_tokens - reported.cache_read_tokens - reported.cache_write_tokens, 0),
        output=reported.output_tokens,
        cache_read=reported.cache_read_tokens,
        cache_write=reported.cache_write_tokens,
        requests=1,
    )
