"""Each provider's own protocol, as its documentation describes it."""

import json

import pytest

from council.config.connections import ProviderAccess
from council.records.failure import Failure
from council.records.transcript import Step
from tests.support.provider import Reply, fails, says
from workers.errors import AttemptFailed
from workers.models import catalog
from workers.models.failures.retries import COSTLY_TRIES
from workers.models.interface import ToolSpec

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:Model .* is deprecated")]

ASK = [Step(role="system", text="Be brief."), Step(role="user", text="Hello?")]
BASH = ToolSpec("bash", "Run it.", {"type": "object", "properties": {"command": {"type": "string"}}})
SIGNATURE = "c2lnbmVkIHRoaW5raW5n"
ARGUMENTS = '{"command": "ls"}'


def anthropic(cut_off):
    usage = {"input_tokens": 15, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 5}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []}
    blocks = [
        (
            {"type": "thinking", "thinking": "", "signature": ""},
            [
                {"type": "thinking_delta", "thinking": "Hm."},
                {"type": "signature_delta", "signature": SIGNATURE},
            ],
        ),
        ({"type": "text", "text": ""}, [{"type": "text_delta", "text": "Looking."}]),
        (
            {"type": "tool_use", "id": "call_1", "name": "bash", "input": {}},
            [{"type": "input_json_delta", "partial_json": ARGUMENTS[: 14 if cut_off else None]}],
        ),
    ]
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "max_tokens" if cut_off else "tool_use"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 30}}
    yield {"type": "message_stop"}


def responses(cut_off):
    response = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-5", "output": []}
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
    call = {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "call_1",
        "name": "bash",
        "arguments": ARGUMENTS,
    }
    text = {"item_id": "msg_1", "output_index": 1, "content_index": 0, "delta": "Looking."}
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 80},
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 20},
    }
    status = "incomplete" if cut_off else "completed"
    end = {"status": status, "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": reasoning}
    yield {"type": "response.output_text.delta", **text}
    yield {"type": "response.output_item.added", "output_index": 2, "item": call}
    yield {"type": f"response.{status}", "response": response | end | {"usage": usage}}


def google(cut_off):
    call = {"functionCall": {"name": "bash", "args": json.loads(ARGUMENTS)}, "thoughtSignature": SIGNATURE}
    usage = {
        "promptTokenCount": 100,
        "cachedContentTokenCount": 80,
        "candidatesTokenCount": 10,
        "thoughtsTokenCount": 20,
    }
    for part in ({"text": "Hm.", "thought": True}, {"text": "Looking."}):
        yield {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
    end = {"content": {"role": "model", "parts": [call]}, "finishReason": "MAX_TOKENS" if cut_off else "STOP"}
    yield {"candidates": [end], "usageMetadata": usage}


def chat(cut_off, thinking=None):
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    call = {
        "index": 0,
        "id": "call_1",
        "type": "function",
        "function": {"name": "bash", "arguments": ARGUMENTS},
    }
    usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 80}, "completion_tokens": 30}
    for delta in (
        thinking or {"reasoning_content": SIGNATURE},
        {"content": "Looking."},
        {"tool_calls": [call]},
    ):
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    end = {"index": 0, "delta": {}, "finish_reason": "length" if cut_off else "tool_calls"}
    yield head | {"choices": [end], "usage": usage | {"total_tokens": 130}}


def openrouter(cut_off):
    detail = {
        "type": "reasoning.text",
        "text": "Hm.",
        "signature": SIGNATURE,
        "format": "anthropic-claude-v1",
    }
    return chat(cut_off, {"reasoning_details": [detail | {"index": 0}]})


STREAMS = {
    "anthropic/claude-sonnet-4-5": anthropic,
    "openai/gpt-5": responses,
    "google/gemini-2.5-pro": google,
    "openrouter/anthropic/claude-sonnet-4.5": openrouter,
    "ollama/qwen3": chat,
}
every_protocol = pytest.mark.parametrize("name", STREAMS)


@pytest.fixture(autouse=True)
def openai_speaks_responses(monkeypatch):
    """No setting sends the Responses protocol anywhere but OpenAI."""
    connection = catalog.connection

    def redirected(provider, *context):
        found = connection(provider, *context)
        return ProviderAccess("openai", found.base_url, found.key) if provider == "openai" else found

    monkeypatch.setattr(catalog, "connection", redirected)


def script(provider, name, *, cut_off=False, events=None):
    stream = list(STREAMS[name](cut_off))[:events]
    provider.models[name.partition("/")[2]] = lambda request: Reply(events=stream)


@every_protocol
async def test_a_stored_conversation_goes_on_with_its_signed_thinking(provider, open_model, ledger, name):
    script(provider, name)
    step = await (await open_model(f"{name}:high")).reply(ASK, [BASH])
    assert (step.text, step.cut_off, step.input_tokens) == ("Looking.", False, 100)
    assert json.loads(step.calls[0].arguments) == {"command": "ls"}
    assert (ledger.total.spent, ledger.total.cache_read, ledger.total.estimated) == (50, 80, False)
    assert (ledger.total.cost_usd is None) == name.startswith("ollama")

    stored = [
        Step.model_validate_json(step.model_dump_json()),
        Step(role="tool", text="a.txt", calls=step.calls),
    ]
    await (await open_model(f"{name}:high")).reply(ASK + stored, [BASH])
    sent = json.dumps(provider.requests[1].body)
    assert all(piece in sent for piece in ("Be brief.", SIGNATURE, "Looking.", "a.txt"))


@every_protocol
async def test_a_lowered_cap_is_sent_and_a_cut_off_reply_can_be_continued(provider, open_model, ledger, name):
    script(provider, name, cut_off=True)
    ledger.budget = 4000
    model = await open_model(f"{name}:high")
    step = await model.reply(ASK, [BASH])
    body = provider.requests[0].body
    cap = (
        body.get("max_tokens") or body.get("max_output_tokens") or body["generationConfig"]["maxOutputTokens"]
    )
    assert (cap, step.cut_off, step.starved) == (ledger.reserved[0].output, True, True)
    await model.reply([*ASK, step, Step(role="tool", text="Cut off.", calls=step.calls)], [BASH])
    assert "Cut off." in json.dumps(provider.requests[1].body)


@every_protocol
async def test_a_stream_that_ends_early_fails(provider, open_model, ledger, name):
    script(provider, name, events=-2 if name.startswith("anthropic") else -1)
    with pytest.raises(AttemptFailed) as caught:
        await (await open_model(name)).reply(ASK, [BASH])
    assert caught.value.failure == Failure.PROVIDER
    assert {usage.estimated for _, usage in ledger.settled} == {True}
    assert len(ledger.settled) <= COSTLY_TRIES


@every_protocol
@pytest.mark.parametrize("status", [404, 503])
async def test_no_sdk_retries_on_its_own(provider, open_model, ledger, name, status):
    provider.models[name.partition("/")[2]] = fails(status)
    with pytest.raises(AttemptFailed, match=f"HTTP {status}"):
        await (await open_model(name)).reply(ASK)
    assert (len(provider.requests), ledger.total.spent) == (len(ledger.reserved), 0)


@pytest.mark.parametrize("name", ["anthropic/claude-sonnet-4-5", "openrouter/anthropic/claude-sonnet-4.5"])
async def test_caching_is_marked_when_the_conversation_will_go_on(provider, open_model, name):
    script(provider, name)
    model = await open_model(name)
    await model.reply(ASK, [BASH])
    await model.reply(ASK)
    assert ["cache_control" in json.dumps(request.body) for request in provider.requests] == [True, False]


@pytest.mark.parametrize("cap", [300, 1024, 1025, 5000, 32_000])
async def test_anthropics_thinking_budget_stays_under_the_cap(provider, open_model, cap):
    script(provider, "anthropic/claude-sonnet-4-5")
    await (await open_model("anthropic/claude-sonnet-4-5:high", max_output=cap)).reply(ASK)
    body = provider.requests[0].body
    budget = body.get("thinking", {}).get("budget_tokens", 0)
    assert budget < body["max_tokens"] == cap
    assert bool(budget) == (cap > 1024)


async def test_a_keyless_server_is_not_sent_openais_key(provider, open_model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai-secret")
    provider.models["m"] = says("Hi.")
    await (await open_model("ollama/m")).reply(ASK)
    assert "secret" not in str(provider.requests[0].headers)
