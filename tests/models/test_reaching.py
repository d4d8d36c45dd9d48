"""Which API a model is asked through, what is sent with it, and where its limits come from."""

import json
import logging

import pytest
from pydantic_ai.models import known_model_names
from pydantic_ai.providers.openai import OpenAIProvider

from council.config.schema import Settings
from council.records.models import ModelName
from council.records.roster import ModelFacts
from council.records.transcript import Step
from council.records.usage import Usage
from council.routing.apis import needs_responses
from council.routing.prices import price_of, quote
from tests.support.provider import Reply, fails, says
from tests.support.routes import Answer, Routes
from workers.errors import AttemptFailed
from workers.models.catalog import DEFAULT_CONTEXT
from workers.models.interface import ToolSpec

pytestmark = pytest.mark.anyio

ASK = [Step(role="user", text="Hello?")]
BASH = ToolSpec("bash", "Run it.", {"type": "object", "properties": {"command": {"type": "string"}}})


async def ask(provider, model, name):
    provider.models.setdefault(ModelName.parse(name).name, says("Hi."))
    assert (await model.reply(ASK, [BASH])).text == "Hi."
    return provider.requests[-1]


async def test_no_set_up_stops_a_worker_warming_up(catalog, open_model, monkeypatch, caplog, tmp_path):
    catalog().warm_up()
    assert not caplog.records
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with caplog.at_level(logging.WARNING):
        catalog().warm_up()
    assert "Cannot use openrouter" in caplog.text
    with pytest.raises(AttemptFailed, match="certificates"):
        await open_model()


async def test_a_name_that_the_sdk_refuses_fails_only_its_attempt(open_model):
    with pytest.raises(AttemptFailed, match="prefixed with the upstream provider"):
        await open_model("openrouter/noslash")


@pytest.mark.parametrize(
    ("name", "of_model", "of_endpoint", "api"),
    [
        ("openai/m", None, None, "chat"),
        ("openai/m", "responses", None, "responses"),
        ("openai/gpt-6.1-sol", None, None, "responses"),
        ("openai/gpt-5.4", None, None, "chat"),
        ("openai/gpt-5.4:low", None, None, "responses"),
        ("openai/gpt-6-luna:off", "chat", None, "chat"),
        ("azure/m", None, None, "chat"),
        ("azure/m", None, "responses", "responses"),
        ("azure/m", "chat", "responses", "chat"),
    ],
)
async def test_the_api_is_the_models_else_the_endpoints_else_what_it_needs(
    provider, catalog, ledger, name, of_model, of_endpoint, api
):
    models = catalog(endpoints={"azure": {"base_url": provider.url, "api": of_endpoint}})
    request = await ask(provider, await models.open(name, ModelFacts(api=of_model), ledger), name)
    assert (request.api, request.body.get("store")) == (api, False if api == "responses" else None)
    assert "summary" not in request.body.get("reasoning", {})


def test_every_model_that_the_library_bars_from_chat_completions_gets_responses():
    names = [name.removeprefix("openai:") for name in known_model_names() if name.startswith("openai:")]
    flag = "openai_chat_function_tools_require_reasoning_off"
    barred = [name for name in names if OpenAIProvider.model_profile(name).get(flag)]
    assert barred
    assert [name for name in barred if not needs_responses(ModelName("openai", name, "low"))] == []


async def test_a_server_without_responses_is_told_from_its_404(provider, open_model):
    provider.models["gpt-6-luna"] = fails(404, "Not Found")
    with pytest.raises(AttemptFailed, match='`api = "chat"`'):
        await (await open_model("openai/gpt-6-luna")).reply(ASK)


@pytest.mark.parametrize(
    ("name", "effort", "field", "sent"),
    [
        ("openai/gpt-4o", "off", "reasoning_effort", None),
        ("openai/gpt-oss-120b", "low", "reasoning_effort", "low"),
        ("openai/gpt-6.1-sol", "low", "reasoning", {"effort": "low"}),
        ("openai/gpt-6-luna", "off", "reasoning", {"effort": "none"}),
        ("anthropic/claude-sonnet-5-5", "off", "thinking", {"type": "between_tools"}),
        ("anthropic/claude-opus-5-5", "low", "output_config", {"effort": "low"}),
        ("openrouter/anthropic/claude-sonnet-5.5", "low", "reasoning", {"effort": "low"}),
    ],
)
async def test_off_is_the_least_that_a_model_takes(provider, open_model, name, effort, field, sent):
    model = await open_model(f"{name}:off")
    found = (await ask(provider, model, name)).body.get(field)
    assert (model.effort, len(provider.requests)) == (effort, 1)
    assert found.items() >= sent.items() if isinstance(sent, dict) else found == sent


async def test_an_unknown_model_that_refuses_off_is_asked_only_once(provider, open_model, ledger):
    refusal = Reply("reasoning_effort must be low, medium or high", status=400)
    provider.models["m"] = lambda request: refusal if "reasoning_effort" in request.body else Reply("Hi.")
    model = await open_model("openai/m:off")
    for _ in range(2):
        await ask(provider, model, "openai/m")
    assert [request.body.get("reasoning_effort") for request in provider.requests] == ["none", None, None]
    assert ledger.total.spent == provider.billed


async def test_a_gateways_token_is_a_bearer(provider, environ, open_model):
    environ["ANTHROPIC_AUTH_TOKEN"] = environ.pop("ANTHROPIC_API_KEY")
    name = "anthropic/claude-sonnet-5-5"
    headers = (await ask(provider, await open_model(name), name)).headers
    assert (headers["authorization"], headers.get("x-api-key")) == ("Bearer sk-anthropic-secret", None)


async def test_an_hours_cache_is_asked_for_reserved_and_priced(provider, open_model):
    name, written = "anthropic/claude-sonnet-5-5", Usage(cache_write=100_000)
    usual, hour = await open_model(name), await open_model(name, cache="1h")
    assert '"ttl": "1h"' not in json.dumps((await ask(provider, usual, name)).body)
    assert '"ttl": "1h"' in json.dumps((await ask(provider, hour, name)).body)
    assert hour.cost(written) == pytest.approx(2 * usual.cost(Usage(input=100_000)))
    assert hour.cost(written) > usual.cost(written)
    reserved = quote(price_of(name, None, Settings(), "1h"), 100_000).whole_input
    assert reserved == pytest.approx(hour.cost(written) * 10**9)


@pytest.mark.parametrize(
    ("name", "answer", "limits"),
    [
        ("google/new", {"inputTokenLimit": 9000, "outputTokenLimit": 2000}, (9000, 2000)),
        ("anthropic/new", {"type": "model", "max_input_tokens": 9000, "max_tokens": 2000}, (9000, 2000)),
        (
            "openrouter/a/new",
            {
                "data": [
                    {"id": "a/new", "context_length": 9000, "top_provider": {"max_completion_tokens": 2000}}
                ]
            },
            (9000, 2000),
        ),
        ("openai/gpt-oss-120b", {"data": [{"id": "gpt-oss-120b", "max_model_len": 9000}]}, (9000, 128_000)),
        ("openai/new", {"data": [{"id": "new", "max_model_len": "many"}]}, (DEFAULT_CONTEXT, 128_000)),
        ("openai/new", b"<html>", (DEFAULT_CONTEXT, 128_000)),
    ],
)
async def test_limits_are_asked_of_the_provider_once(environ, catalog, ledger, name, answer, limits):
    with Routes() as server:
        server.routes["/models"] = lambda request: Answer(answer)
        environ |= {variable: server.origin for variable in environ if variable.endswith("_URL")}
        models = catalog()
        for _ in range(2):
            model = await models.open(name, ModelFacts(), ledger)
            assert (model.context, model.caps.most) == limits
        assert len(server.requests) == 1


async def test_gemini_pro_has_its_context(open_model):
    assert (await open_model("google/gemini-3.1-pro-preview")).context >= 1_000_000
