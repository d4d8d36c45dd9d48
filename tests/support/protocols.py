"""A model on each protocol, for tests that send one request and look at how it ends."""

from council.config.connections import ProviderAccess
from council.records.models import ModelName
from council.records.transcript import Step
from council.routing.apis import protocol_of
from workers.models.endpoint import ModelEndpoint, Options
from workers.models.exchange import Request, RequestFailed
from workers.models.interface import ToolSpec

MODELS = {
    "chat": "m",
    "openrouter": "qwen/qwen3-coder",
    "openai": "gpt-5",
    "anthropic": "claude-sonnet-5-5",
    "google": "gemini-3.8-flash",
}
"""By the kind of connection."""
ASK = [Step(role="system", text="Be brief."), Step(role="user", text="Hello?")]
_READ = {"path": {"type": "string"}, "limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}
TOOLS = [
    ToolSpec("bash", "Run it.", {"type": "object", "properties": {"command": {"type": "string"}}}),
    ToolSpec("read", "Read it.", {"type": "object", "properties": _READ}),
]


def asking(steps=ASK, tools=TOOLS):
    return Request(steps, tools, output_cap=8000)


async def send(provider, script, kind="chat", request=None, *, model=None, thinking=None, silence=60):
    """The `Response` to one request, or its `RequestFailed`. Nothing is retried."""
    name = ModelName.parse(f"any/{model or MODELS[kind]}")
    provider.models[name.name] = script
    url = provider.origin if kind in ("anthropic", "google") else provider.url
    reach = ProviderAccess(kind, url, api="chat" if kind == "chat" else None)
    endpoint = ModelEndpoint(reach, protocol_of(name, reach, None), silence)
    try:
        return await endpoint.send(endpoint.model(name, None), Options(thinking), request or asking())
    except RequestFailed as failed:
        return failed
    finally:
        await endpoint.close()
