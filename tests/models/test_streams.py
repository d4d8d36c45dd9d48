"""How one request ends and what it costs, whatever the stream's shape."""

import asyncio
import socket
from dataclasses import replace
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from council.records.failure import Failure
from council.records.usage import Usage
from tests.support import wires
from tests.support.protocols import MODELS, asking, send
from tests.support.provider import Reply, fails, says, thinks
from workers.models.exchange import RequestFailed, RequestProgress
from workers.models.interface import ToolSpec
from workers.models.output_caps import OutputCaps

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:Model .* is deprecated")]
every_protocol = pytest.mark.parametrize("kind", MODELS)
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


def edited(edit, script=None):
    """The script's usual stream, changed by `edit`."""

    def answer(request):
        reply = (script or says("Hi."))(request)
        return replace(reply, events=edit(wires.events(request, reply)))

    return answer


@every_protocol
async def test_keep_alives_are_life(provider, kind):
    response = await send(provider, says("Hi.", keep_alive_seconds=1.5), kind, silence=1)
    assert response.step.text == "Hi."


@every_protocol
async def test_silence_is_a_passing_timeout_that_names_its_setting(provider, kind):
    failed = await send(provider, says("Hi.", breaks="stalls"), kind, silence=0.3)
    assert (failed.failure, failed.transient, failed.usage) == (Failure.TIMEOUT, True, None)
    assert "`silence_seconds`" in failed.message
    assert int(provider.requests[0].headers.get("x-server-timeout", 600)) >= 600


@every_protocol
async def test_thinking_and_cached_input_are_counted_as_billed(provider, kind):
    provider.caches = True
    first, second = [await send(provider, thinks(500, says("Hi.")), kind) for _ in range(2)]
    assert (first.usage.output, second.usage.cache_read) == (510, first.usage.input)
    assert (first.usage + second.usage).spent == provider.billed


@every_protocol
@pytest.mark.parametrize(("script", "cut_off"), [(says(""), False), (thinks(9000, says("Hi.")), True)])
async def test_an_empty_reply_is_a_step_with_its_usage(provider, kind, script, cut_off):
    response = await send(provider, script, kind)
    assert (response.step.text, response.step.calls, response.step.cut_off) == ("", (), cut_off)
    assert response.usage.spent == provider.billed


@every_protocol
@pytest.mark.parametrize("breaks", ["drops", "stalls"])
async def test_a_reply_stands_if_the_connection_is_lost_after_it(provider, kind, breaks):
    events = -1 if kind in ("chat", "openrouter", "anthropic") else 99
    script = says("Hi <", calls=[("bash", {"command": "ls"})], breaks=breaks, breaks_after=events)
    response = await send(provider, script, kind, silence=1)
    assert (response.step.text, len(response.step.calls)) == ("Hi <", 1)
    assert response.usage.spent == provider.billed


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([{"completion_tokens": n} for n in (1, 2, 30)], (100, 30, 0)),
        ([{"completion_tokens": 30}, {"prompt_tokens": 0, "completion_tokens": 0}], (100, 30, 0)),
        ([{"completion_tokens": 30, "total_tokens": 630}], (100, 530, 0)),
        ([{"completion_tokens": 30, "completion_tokens_details": {"reasoning_tokens": 500}}], (100, 530, 0)),
        ([{"completion_tokens": 30, "reasoning_tokens": 20, "total_tokens": 150}], (100, 50, 0)),
        ([{"completion_tokens": 30, "reasoning_tokens": 20, "total_tokens": 130}], (100, 30, 0)),
        ([{"completion_tokens": 30, "prompt_cache_hit_tokens": 80, "total_tokens": 130}], (20, 30, 80)),
        ([{"completion_tokens": 30, "cache_read_input_tokens": 900, "total_tokens": 1030}], (100, 30, 900)),
    ],
    ids=["running", "zeros last", "in total", "above", "below", "included", "deepseek", "cache apart"],
)
async def test_usage_is_read_in_every_shape(provider, reports, expected):
    def with_reports(events):
        return [*events[:2], *(events[2] | {"usage": {"prompt_tokens": 100} | each} for each in reports)]

    usage = (await send(provider, edited(with_reports))).usage
    assert (usage.input, usage.output, usage.cache_read) == expected


async def test_an_error_in_the_stream_costs_what_had_been_counted(provider):
    failed = await send(provider, edited(lambda events: [events[0], OVERLOADED]), "anthropic")
    assert failed.transient
    assert failed.usage == Usage(input=provider.requests[0].input_tokens, output=1, requests=1)


@pytest.mark.parametrize(
    ("kind", "event"),
    [("anthropic", OVERLOADED), ("openrouter", {"error": {"code": 429, "message": "Busy"}})],
)
async def test_a_request_turned_away_by_its_first_event_is_free(provider, kind, event):
    failed = await send(provider, says("", events=[event]), kind)
    assert (failed.transient, failed.usage) == (True, Usage())


async def test_a_cancelled_request_leaves_its_counts_on_the_receipt(provider):
    class Telling(RequestProgress):
        def __setattr__(self, name, value):
            super().__setattr__(name, value)
            if name == "so_far" and value:
                counted.set()

    counted, request = asyncio.Event(), replace(asking(), progress=Telling())
    task = asyncio.create_task(
        send(provider, says("Hi.", breaks="pings", breaks_after=3), "anthropic", request)
    )
    await counted.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (request.progress.sent, request.progress.so_far.input) == (True, provider.requests[0].input_tokens)
    await asyncio.to_thread(provider.wait_for, lambda: provider.requests[0].hung_up)


@every_protocol
async def test_a_request_that_never_connects_is_free(kind):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        failed = await send(
            SimpleNamespace(models={}, origin=origin, url=origin), None, kind, request := asking()
        )
    assert (failed.transient, failed.usage, request.progress.sent) == (True, Usage(), False)


@every_protocol
async def test_a_request_that_an_sdk_cannot_write_is_free(provider, kind):
    unwritable = ToolSpec("t", "", {"type": "object", "properties": {"a": {"default": object()}}})
    failed = await send(provider, says("Hi."), kind, asking(tools=[unwritable]))
    assert (failed.transient, failed.usage, provider.requests) == (False, Usage(), [])


@pytest.mark.parametrize(
    ("kind", "finish"),
    [
        *(
            ("chat", word)
            for word in ("error", "abort", "insufficient_system_resource", "network_error", "odd")
        ),
        ("openrouter", "error"),
        ("google", "OTHER"),
        ("openai", "interrupted"),
    ],
)
async def test_a_reply_that_the_server_broke_off_is_paid_for_and_no_answer(provider, kind, finish):
    failed = await send(provider, says("Drop the table, but", finish=finish), kind)
    assert (failed.transient, failed.usage.spent) == (True, provider.billed)
    assert finish in failed.message


async def test_a_closing_stop_does_not_undo_an_abort(provider):
    def then_stop(events):
        return [*events[:2], events[1] | {"choices": [{"index": 0, "finish_reason": "stop"}]}, *events[2:]]

    assert isinstance(await send(provider, edited(then_stop, says("Half", finish="abort"))), RequestFailed)


@pytest.mark.parametrize(
    "finish", ["eos", "eos_token", "end_turn", "STOP", "COMPLETE", "model_length", "max_tokens"]
)
async def test_other_words_for_a_normal_end_or_a_cut_off_are_understood(provider, finish):
    step = (await send(provider, says("Hi.", finish=finish))).step
    assert (step.text, step.cut_off) == ("Hi.", finish in ("model_length", "max_tokens"))


@pytest.mark.parametrize(
    ("kind", "headers", "message", "seconds"),
    [
        ("anthropic", {"retry-after": "7"}, "", 7),
        ("chat", {"retry-after": "1.5"}, "", 1.5),
        ("chat", {"retry-after": formatdate(0, usegmt=True)}, "", 0),
        ("openai", {"retry-after-ms": "250"}, "", 0.25),
        ("openai", {}, "Please try again in 1.2s. See the docs.", 1.2),
        ("chat", {}, "Try again in 2m59.5s.", 179.5),
        ("chat", {}, "Try again in 20ms", 0.02),
        ("openrouter", {}, "Please retry after 6 seconds.", 6),
        ("chat", {}, "Try again in 3 steps.", None),
    ],
)
async def test_a_rate_limit_says_when_to_retry(provider, kind, headers, message, seconds):
    failed = await send(provider, fails(429, message, headers), kind)
    assert (failed.transient, failed.rate_limited, failed.retry_after) == (True, True, seconds)


@pytest.mark.parametrize("kind", ["google", "chat"])
async def test_gemini_says_it_in_the_body(provider, kind):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"}]
    error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Too many.", "details": details}
    assert (await send(provider, lambda _: Reply(status=429, error=error), kind)).retry_after == 34


@pytest.mark.parametrize(
    ("status", "message", "setting"),
    [
        (400, "the request exceeds the available context size", "`context`"),
        (400, "This model is only supported in v1/responses", '`api = "responses"`'),
        (400, "library/gemma:2b does not support tools", "`tools = false`"),
        (404, "No endpoints found that support tool use.", "`tools = false`"),
        (500, "tools param requires --jinja flag", "`tools = false`"),
        (402, "Use fewer max_tokens. You requested 8000, but can afford 4000.", "`max_output`"),
    ],
)
async def test_a_refusal_names_the_setting_that_would_cure_it(provider, status, message, setting):
    failed = await send(provider, fails(status, message))
    assert failed.message.index(setting) < failed.message.index(message)
    assert (failed.transient, failed.usage) == (False, Usage())


async def test_a_model_that_needs_responses_costs_nothing_over_chat_completions(provider):
    failed = await send(provider, says("Hi."), model="gpt-6.1-sol", thinking="high")
    assert '`api = "responses"` under `[models."NAME"]`' in failed.message
    assert (failed.transient, failed.usage) == (False, Usage())


@every_protocol
async def test_a_refused_output_cap_can_be_lowered_from_the_providers_words(provider, kind):
    provider.output_limits[MODELS[kind]] = 4096

    async def ask(cap):
        answer = await send(provider, says("Hi."), kind, replace(asking(), output_cap=cap))
        if isinstance(answer, RequestFailed):
            raise answer

    await OutputCaps.of(None, None, None).send_within_limit(ask, 8000)
    assert [request.output_cap for request in provider.requests] == [8000, 4096]


async def test_openrouter_passes_on_the_words_of_the_server_behind_it(provider):
    raw = '{"error": {"message": "max_tokens is at most 4096"}}'
    error = {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}
    failed = await send(provider, lambda _: Reply(status=400, error=error), "openrouter")
    assert failed.message.endswith("max_tokens is at most 4096")
