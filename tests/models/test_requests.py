"""Metering, retries and failures, over Chat Completions."""

import asyncio
import socket
import threading

import pytest

from council.records.failure import Failure
from council.records.roster import ModelFacts, Price
from council.records.transcript import Step
from council.records.usage import Usage
from tests.support.provider import Reply, after, fails, in_order, runs, says
from workers.errors import AttemptFailed
from workers.models.interface import ToolSpec

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:Model .* is deprecated")]

ASK = [Step(role="system", text="Be brief."), Step(role="user", text="Hello?")]
BASH = ToolSpec("bash", "Run it.", {"type": "object", "properties": {"command": {"type": "string"}}})


async def failure_of(model):
    with pytest.raises(AttemptFailed) as caught:
        await model.reply(ASK)
    return caught.value


async def test_a_reply_is_settled_to_what_the_provider_billed(provider, open_model, ledger):
    provider.models["m"] = says("Hi.", cached_tokens=5)
    step = await (await open_model()).reply(ASK)
    [request] = provider.requests
    assert (step.text, step.cut_off, step.native) == ("Hi.", False, None)
    assert (step.input_tokens, request.key) == (request.input_tokens, "sk-openai-secret")
    assert ledger.total == Usage(
        input=request.input_tokens - 5, output=10, cache_read=5, requests=1, cost_usd=None
    )
    assert ledger.total.spent == provider.billed


async def test_the_bound_holds_on_every_turn_and_uses_the_providers_count(provider, open_model, ledger):
    provider.models["m"] = runs("ls", "echo " + "é" * 500, "pwd")
    model, steps = await open_model(), [Step(role="user", text="task " * 4000)]
    while (step := await model.reply(steps, [BASH])).calls:
        steps += [step, Step(role="tool", text="out", calls=step.calls)]
    slack = [reservation.input - usage.input for reservation, usage in ledger.settled]
    assert provider.requests[-1].tool_output == "out\nout\nout"
    assert min(slack) >= 0
    assert slack[0] > 15_000
    assert slack[-1] < 300


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("openai/m", "max_tokens"),
        ("openai/gpt-5", "max_completion_tokens"),
        ("ollama/qwen2.5-coder:7b", "max_tokens"),
        ("openrouter/qwen/qwen3-coder:free", "max_tokens"),
    ],
)
async def test_the_reserved_cap_is_sent_in_the_field_the_server_reads(
    provider, open_model, ledger, name, field
):
    provider.models[name.partition("/")[2]] = says("Hi.")
    ledger.budget = 1000
    assert (await (await open_model(name)).reply(ASK)).text == "Hi."
    assert provider.requests[0].body[field] == ledger.reserved[0].output < 1000


async def test_the_cap_stays_within_the_models_limits(provider, open_model):
    provider.models["m"] = says("Hi.")
    await (await open_model("openai/m:high", max_output=2000)).reply(ASK)
    await (await open_model(context=1000)).reply(ASK)
    thinking, small = provider.requests
    assert (thinking.output_cap, thinking.body["reasoning_effort"]) == (2000, "high")
    assert 800 < small.output_cap <= 1000 - small.input_tokens


async def test_the_cap_leaves_room_to_think_and_max_output_sets_it(provider, open_model):
    provider.models["m"] = says("Hi.")
    for name, facts in ("openai/m", {}), ("openai/m:high", {}), ("openai/m", {"max_output": 100_000}):
        await (await open_model(name, **facts)).reply(ASK)
    assert [request.output_cap for request in provider.requests] == [32_000, 64_000, 100_000]


async def test_a_cap_that_the_server_refuses_is_lowered_once_and_for_all(provider, open_model, ledger):
    provider.models["m"], provider.output_limits["m"] = says("Hi."), 16_384
    model = await open_model()
    for _ in range(2):
        await model.reply(ASK)
    assert [request.output_cap for request in provider.requests] == [32_000, 16_384, 16_384]
    assert ledger.total.spent == provider.billed


async def test_a_cap_that_overflows_an_unknown_context_is_halved(provider, open_model):
    def serves_10_000(request):
        words = (
            f"This model's maximum context length is 10000 tokens ({request.output_cap} in the completion)."
        )
        return Reply("Hi.") if request.output_cap < 10_000 else Reply(words, status=400)

    provider.models["m"] = serves_10_000
    assert (await (await open_model()).reply(ASK)).text == "Hi."


async def test_a_request_that_does_not_fit_is_not_sent(provider, open_model, ledger):
    ledger.budget = 300
    assert (await failure_of(await open_model())).failure == Failure.BUDGET
    assert not provider.requests


@pytest.mark.parametrize(("budget", "starved"), [(10**6, False), (1000, True)])
async def test_a_reply_at_its_cap_says_so(provider, open_model, ledger, budget, starved):
    provider.models["m"] = says("Half a", output_tokens=10**5, calls=[("bash", '{"command": "l')])
    ledger.budget = budget
    step = await (await open_model()).reply(ASK, [BASH][: not starved])
    assert (step.text, step.cut_off, step.starved) == ("Half a", True, starved)
    assert step.calls[0].arguments == '{"command": "l'


async def test_an_empty_reply_is_returned_and_paid_for(provider, open_model, ledger):
    provider.models["m"] = says("")
    assert (await (await open_model()).reply(ASK)).text == ""
    assert ledger.total.spent == provider.billed


async def test_usage_that_never_arrives_is_charged_as_reserved(provider, open_model, ledger):
    provider.models["m"] = says("Hi.", reports_usage=False)
    step = await (await open_model()).reply(ASK)
    [(reservation, usage)] = ledger.settled
    assert (step.text, step.input_tokens) == ("Hi.", None)
    assert (usage.input, usage.output, usage.estimated) == (reservation.input, reservation.output, True)


async def test_a_server_that_reports_no_usage_is_sent_a_lower_cap(provider, open_model):
    provider.models["m"] = says("Hi.", reports_usage=False)
    model = await open_model()
    for too_low in (None, None, 8000, None):
        await model.reply(ASK, more_than=too_low)
    assert [request.output_cap for request in provider.requests] == [32_000, 8000, 16_000, 16_000]


@pytest.mark.parametrize(
    ("status", "message", "failure", "words", "is_retried"),
    [
        (401, "no", Failure.PROVIDER, "key was refused", False),
        (402, "no", Failure.PROVIDER, "out of credit", False),
        (403, "no", Failure.PROVIDER, "forbidden", False),
        (404, "no", Failure.UNKNOWN_MODEL, "not found", False),
        (400, "bad field", Failure.PROVIDER, "bad field", False),
        (400, "the request exceeds the available context size", Failure.AGENT, "overflowed", False),
        (400, "This model's maximum context length is 8192 tokens", Failure.AGENT, "overflowed", False),
        (429, "no", Failure.PROVIDER, "rate limit", True),
        (503, "no", Failure.PROVIDER, "HTTP 503", True),
    ],
)
async def test_refusals_are_named_and_free(
    provider, open_model, ledger, status, message, failure, words, is_retried
):
    provider.models["m"] = fails(status, message)
    error = await failure_of(await open_model())
    assert (error.failure, len(provider.requests) > 1) == (failure, is_retried)
    assert len(ledger.reserved) == len(provider.requests)
    assert words in str(error)
    assert ledger.total == Usage()


async def test_retry_after_holds_back_the_fleet(provider, open_model, ledger):
    provider.models["m"] = in_order(fails(429, headers={"retry-after": "1"}), says("Hi."))
    assert (await (await open_model()).reply(ASK)).text == "Hi."
    assert ledger.pauses == [1]


async def test_a_retry_after_of_hours_fails_at_once(provider, open_model, ledger):
    provider.models["m"] = fails(429, headers={"retry-after": "7200"})
    assert "7200 s" in str(await failure_of(await open_model()))
    assert (len(provider.requests), ledger.pauses) == (1, [])


async def test_a_server_that_is_down_costs_nothing(environ, open_model, ledger):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        error = await failure_of(await open_model())
    assert (error.failure, len(ledger.reserved) > 1, ledger.total) == (Failure.PROVIDER, True, Usage())
    assert "could not connect" in str(error)


@pytest.mark.parametrize(
    "broken",
    [
        Reply("Half", breaks="ends"),
        Reply("Half", breaks="drops"),
        Reply(events=[]),
        Reply(events=["<html>"]),
        Reply(events=[{"error": {"message": "upstream died"}}]),
    ],
    ids=["ends", "drops", "nothing", "garbage", "error"],
)
async def test_a_broken_stream_is_retried_and_never_taken_as_whole(provider, open_model, ledger, broken):
    provider.models["m"] = in_order(lambda _: broken, says("Whole."), lambda _: broken)
    model = await open_model()
    assert (await model.reply(ASK)).text == "Whole."
    assert [usage.estimated for _, usage in ledger.settled] == [True, False]
    assert (await failure_of(model)).failure == Failure.PROVIDER


async def test_a_filtered_reply_fails_and_is_paid_for(provider, open_model, ledger):
    provider.models["m"] = says("Half", finish="content_filter")
    assert "content filter" in str(await failure_of(await open_model()))
    assert ledger.total.spent == provider.billed


async def test_silence_is_a_timeout(provider, catalog, ledger):
    provider.models["m"] = says("Half", breaks="stalls")
    model = await catalog(silence_seconds=1).open("openai/m", ModelFacts(), ledger)
    assert (await failure_of(model)).failure == Failure.TIMEOUT
    assert [usage.estimated for _, usage in ledger.settled] == [True] * 2  # It is tried again.
    await asyncio.to_thread(provider.wait_for, lambda: provider.requests[0].hung_up, 10)


async def test_cancelling_twice_hangs_up_and_still_settles(provider, open_model, ledger):
    provider.models["m"] = says("Half", breaks="stalls")
    settle = ledger.settle

    async def settle_through_another_cancel(*entry):
        reply.cancel()
        await asyncio.sleep(0)
        await settle(*entry)

    ledger.settle = settle_through_another_cancel
    reply = asyncio.create_task((await open_model()).reply(ASK))
    await asyncio.to_thread(provider.wait_for, lambda: provider.billed)
    reply.cancel()
    with pytest.raises(asyncio.CancelledError):
        await reply
    assert (ledger.total.spent, ledger.total.unconfirmed) == (0, ledger.reserved[0].input + 32_000)
    await asyncio.to_thread(provider.wait_for, lambda: provider.requests[0].hung_up, 10)


async def test_errors_hold_no_secret_and_are_short(provider, open_model):
    echo = "sk-openai-secret sk-anthropic-secret https://me:hunter2@host/v1 \x1b[2J" + "x" * 5000
    provider.models["m"] = fails(401, echo)
    message = str(await failure_of(await open_model()))
    assert "*** *** https://***@host/v1 [2J" in message
    assert len(message) <= 600


async def test_hundreds_of_requests_are_in_flight_together(provider, open_model):
    release = threading.Event()
    provider.models["m"] = after(release, says("Hi."))
    model = await open_model()
    replies = asyncio.gather(*(model.reply(ASK) for _ in range(200)))
    await asyncio.to_thread(provider.wait_for, lambda: len(provider.requests) == 200)
    release.set()
    assert {step.text for step in await replies} == {"Hi."}


async def test_cost_is_the_users_price_else_the_tables(provider, open_model, ledger):
    provider.models["gpt-4o"] = says("Hi.", cached_tokens=5)
    listed = await open_model("openai/gpt-4o")
    await listed.reply(ASK)
    await (await open_model("openai/gpt-4o", price=Price(input=1, output=2))).reply(ASK)
    (_, table), (_, own) = ledger.settled
    assert table.cost_usd == pytest.approx((table.input * 2.5 + 5 * 1.25 + 10 * 10) / 1e6)
    assert own.cost_usd == pytest.approx((own.input + 5 + 10 * 2) / 1e6)


async def test_only_a_whole_file_model_is_sent_the_schema(provider, open_model):
    provider.models["m"] = says("{}")
    schema = {"type": "object", "properties": {"winner": {"enum": ["A", "B"]}}, "required": ["winner"]}
    for whole_file in (True, False):
        await (await open_model(whole_file=whole_file)).reply(ASK, schema=schema)
    constrained, free = (request.body for request in provider.requests)
    assert constrained["response_format"]["json_schema"]["schema"]["properties"] == schema["properties"]
    assert constrained["messages"] == free["messages"]
    assert "response_format" not in free


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ('<think>{"winner": "A"}</think>\nB', "B"),
        ('\n<think>{"winner": "A"}', ""),
        ("Well, <think>A?</think> B", None),
        ("A?\n</think>\n\nB", "B"),
        ("Strip `<think>` and `</think>` first.", None),
        ("```\n<think>\nkept\n</think>\n```", None),
        ("A <think> tag opens it.", None),
        ("half \ud83d", "half \ufffd"),
    ],
    ids=range(8),
)
async def test_thinking_is_not_reply_text(provider, open_model, written, text):
    provider.models["m"] = says(written)
    assert (await (await open_model()).reply(ASK)).text.strip() == (written if text is None else text)
