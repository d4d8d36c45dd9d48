"""One provider's address and key, with the HTTP client that all its requests share."""

from collections.abc import Sequence
from typing import cast

import httpx2
from pydantic_ai import models as ai
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from council.config.providers import Connection
from council.records.models import ModelName
from council.routing.effort import nearest
from workers.models import protocols
from workers.models.efforts import OPENAI_KINDS, levels_of
from workers.models.exchange import Request, Response
from workers.models.failures import meaning
from workers.models.stream import stream_reply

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

    def most_output(self, model: ai.Model) -> int | None:
        """The highest output cap that the model takes, where that is known."""
        return cast(int | None, model.profile.get("anthropic_max_output_tokens"))

    async def send(self, model: ai.Model, thinking: str | None, request: Request) -> Response:
        settings, parameters = self._settings(request, thinking), _parameters(request)
        return await stream_reply(model, request, settings, parameters, self._silence_seconds, self._http)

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
