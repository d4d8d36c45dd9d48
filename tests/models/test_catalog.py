import asyncio
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.records.failure import Failure
from council.records.roster import ModelFacts
from council.records.transcript import Step
from tests.support.provider import Provider, says
from workers.errors import AttemptFailed
from workers.models import tokens
from workers.models.catalog import DEFAULT_CONTEXT
from workers.models.local.servers import LocalServer, LocalServers

pytestmark = pytest.mark.anyio


async def test_a_named_endpoint_gets_its_own_key_and_no_borrowed_price(provider, environ, catalog, ledger):
    provider.models["gpt-4o"] = says("Hi.")
    environ["LAB_TOKEN"] = "lab-secret"
    models = catalog(endpoints={"openai": {"base_url": provider.url, "api_key_env": "LAB_TOKEN"}})
    await (await models.open("openai/gpt-4o", ModelFacts(), ledger)).reply([Step(role="user", text="Hello?")])
    assert (provider.requests[0].key, ledger.total.cost_usd) == ("lab-secret", None)


async def test_a_missing_key_fails_the_attempt_and_names_the_variable(environ, open_model):
    del environ["ANTHROPIC_API_KEY"]
    with pytest.raises(AttemptFailed, match="ANTHROPIC_API_KEY") as caught:
        await open_model("anthropic/claude-sonnet-4-5")
    assert caught.value.failure == Failure.PROVIDER


async def test_context_is_the_users_else_the_tables_else_the_default(open_model):
    assert (await open_model("openai/gpt-4.1", context=9000)).context == 9000
    assert (await open_model("openai/gpt-4.1")).context >= 1_000_000
    assert (await open_model("openai/m")).context == DEFAULT_CONTEXT


@pytest.fixture
def serve_locally(provider, monkeypatch):
    """Puts the scripted server in llama.cpp's place, with one slot."""

    def serve_locally(small=False):
        server = LocalServer(provider.url, "local-secret", 4096, False, small, asyncio.Semaphore(1))
        monkeypatch.setattr(LocalServers, "serve", lambda self, name: asyncio.sleep(0, server))
        provider.models["org/tiny"] = says("Hi.")
        return server

    return serve_locally


async def test_a_local_model_is_free_seeded_and_whole_file(provider, open_model, ledger, serve_locally):
    serve_locally()
    model = await open_model("local/org/tiny")
    await model.reply([Step(role="user", text="Hello?")], seed=7)
    [request] = provider.requests
    assert (model.whole_file, model.context, ledger.total.cost_usd) == (True, 4096, 0)
    assert (request.key, request.body["seed"]) == ("local-secret", 7)
    assert request.output_cap > 3000
    assert "temperature" not in request.body


async def test_a_small_model_has_room_for_its_files_and_little_more(provider, open_model, serve_locally):
    serve_locally(small=True)
    question = Step(role="user", text="x" * 3000)
    files = question.model_copy(update={"shown_files": ("a.py",)})
    for step, facts in ((question, {}), (files, {}), (question, {"max_output": 2000})):
        await (await open_model("local/org/tiny", **facts)).reply([step])
    assert [request.output_cap for request in provider.requests] == [512, 1512, 2000]
    assert provider.requests[0].body["temperature"] == 0.4


async def test_waiting_for_a_slot_reserves_nothing_and_is_not_silence(catalog, ledger, serve_locally):
    server = serve_locally()
    model = await catalog(silence_seconds=1).open("local/org/tiny", ModelFacts(), ledger)
    async with server.slots:
        reply = asyncio.create_task(model.reply([Step(role="user", text="Hello?")]))
        done, _ = await asyncio.wait([reply], timeout=1.2)
        assert not done
        assert not ledger.reserved
    assert (await reply).text == "Hi."


async def test_a_local_model_is_reached_without_the_proxy(open_model, serve_locally, monkeypatch):
    serve_locally()
    with Provider() as proxy:
        for name in ("http_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "" if name == "no_proxy" else proxy.origin)
        reply = await (await open_model("local/org/tiny")).reply([Step(role="user", text="Hello?")])
    assert (reply.text, proxy.requests) == ("Hi.", [])


async def test_check_finds_faults_without_a_model_request(provider, environ, catalog):
    provider.models["qwen3:latest"] = says("Hi.")
    del environ["GOOGLE_API_KEY"]
    models = catalog()
    assert await models.check("ollama/qwen3") is None
    assert "it has qwen3:latest" in await models.check("ollama/qwen4")
    assert "GOOGLE_API_KEY" in await models.check("google/gemini-2.5-pro")
    assert not provider.requests


def test_only_the_sdk_in_use_is_imported_and_not_before_warm_up(environ):
    program = f"""
import json, sys
from council.config.schema import Settings
from workers.models.catalog import Models
loaded = lambda: [m for m in ("pydantic_ai", "openai", "anthropic", "google.genai") if m in sys.modules]
before = loaded()
Models(Settings(), {environ!r}).warm_up(["openai/m"])
print(json.dumps([before, loaded()]))
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (json.loads(run.stdout), run.stderr) == ([[], ["pydantic_ai", "openai"]], "")


@given(st.lists(st.text(), min_size=1), st.data())
def test_the_bound_covers_a_tokenizer_that_spends_a_token_on_every_byte(texts, data):
    def worst_case(texts):
        return 100 + sum(10 + len(text.encode()) for text in texts)

    steps = []
    for index, text in enumerate(texts):
        counted = worst_case(texts[:index]) if index % 2 and data.draw(st.booleans()) else None
        steps.append(Step(role=("user", "assistant")[index % 2], text=text, input_tokens=counted))
    assert tokens.input_size(steps, ()).bound >= worst_case(texts)
