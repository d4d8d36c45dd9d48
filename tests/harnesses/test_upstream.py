"""One request through the proxy's upstream half: what the agent is sent, and what it is charged."""

from dataclasses import dataclass, replace

import pytest

from council.config.connections import ProviderAccess
from council.records.failure import Failure
from council.records.usage import Usage
from tests.support import wires
from tests.support.provider import Provider, Reply, fails, says
from workers.harnesses.proxy.replies import ReplyReader
from workers.harnesses.proxy.requests import outgoing
from workers.harnesses.proxy.upstream import Rejected, Upstream
from workers.models.exchange import RequestFailed

pytestmark = pytest.mark.anyio
every_api = pytest.mark.parametrize("api", ["chat", "responses", "messages"])
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


@dataclass
class Relayed:
    """Stands in for the agent's connection."""

    reading: ReplyReader
    failed: RequestFailed | None = None
    got: bytes = b""
    headers = {}

    def start(self, status, content_type):
        pass

    def write(self, data):
        self.got += data


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


async def relay(provider, api, script, *, model="m", effort=None, silence=60, **fields):
    provider.models[model] = script
    body = {
        "input" if api == "responses" else "messages": [{"role": "user", "content": "Hi."}],
        "stream": True,
    }
    sent = outgoing(api, body | fields, model, effort, 1000, newer_cap=False)
    upstream, relayed = (
        Upstream(ProviderAccess("chat", provider.url), frozenset(), silence),
        Relayed(ReplyReader(api)),
    )
    try:
        await upstream.relay(api, sent, relayed, relayed.reading)
    except RequestFailed as failed:
        relayed.failed = failed
    await upstream.close()
    return relayed


@pytest.mark.parametrize(("api", "last"), [("chat", b"[DONE]"), ("messages", b"event: message_stop")])
@pytest.mark.parametrize("events", [-1, 99])
async def test_a_reply_stands_and_ends_once_if_the_connection_drops_after_it(provider, api, last, events):
    relayed = await relay(provider, api, says("Hi.", breaks="drops", breaks_after=events))
    assert (relayed.failed, relayed.reading.usage.spent) == (None, provider.billed)
    assert relayed.got.count(last) == 1


@every_api
async def test_a_reply_that_drops_halfway_fails_at_an_unknown_cost(provider, api):
    relayed = await relay(provider, api, says("Hi.", breaks="drops"))
    assert (relayed.failed.transient, relayed.failed.usage, relayed.reading.progress.sent) == (
        True,
        None,
        True,
    )


@every_api
async def test_the_agent_never_sees_the_end_of_a_reply_that_was_broken_off(provider, api):
    relayed = await relay(provider, api, says("Half", finish="abort"))
    assert (relayed.failed.transient, relayed.failed.usage.spent) == (True, provider.billed)
    assert b"Half" in relayed.got
    assert b"abort" not in relayed.got


async def test_nor_any_of_one_that_was_not_streamed(provider):
    relayed = await relay(provider, "chat", says("Half", finish="error"), stream=False)
    assert (relayed.got, relayed.failed.usage.spent) == (b"", provider.billed)


@pytest.mark.parametrize("events_first", [0, 1])
async def test_an_error_in_the_stream_is_passed_on_and_costs_what_had_been_counted(provider, events_first):
    def overloaded(request):
        return Reply(events=[*wires.events(request, Reply("Hi."))[:events_first], OVERLOADED])

    relayed = await relay(provider, "messages", overloaded)
    counted = Usage(input=provider.requests[0].input_tokens, output=1, requests=1)
    assert (relayed.failed.transient, relayed.failed.usage) == (True, counted if events_first else Usage())
    assert b"overloaded_error" in relayed.got


async def test_reasoning_that_only_the_total_shows_is_charged(provider):
    def hiding(request):
        events = wires.events(request, reply := Reply("Hi."))
        events[2]["usage"]["total_tokens"] += 500
        return replace(reply, events=events)

    assert (await relay(provider, "chat", hiding)).reading.usage.output == 510


async def test_keep_alives_are_life_and_silence_is_not(provider):
    assert (await relay(provider, "chat", says("Hi.", keep_alive_seconds=1.5), silence=1)).failed is None
    failed = (await relay(provider, "chat", says("Hi.", breaks="stalls"), silence=0.3)).failed
    assert (failed.failure, "`silence_seconds`" in failed.message) == (Failure.TIMEOUT, True)


@pytest.mark.parametrize(
    "script", [fails(429, headers={"retry-after-ms": 1200}), fails(429, "Try again in 1.2s")]
)
async def test_a_rate_limit_says_when_to_retry(provider, script):
    failed = (await relay(provider, "chat", script)).failed
    assert (failed.rate_limited, failed.retry_after, failed.usage) == (True, 1.2, Usage())


@pytest.mark.parametrize(
    ("status", "error", "failure", "goes_to_agent"),
    [
        (400, {"message": "prompt is too long"}, Failure.AGENT, True),
        (400, {"message": "No.", "code": "model_not_found"}, Failure.UNKNOWN_MODEL, False),
        (429, {"message": "No.", "code": "insufficient_quota"}, Failure.PROVIDER, False),
    ],
)
async def test_refusals_that_no_retry_would_cure(provider, status, error, failure, goes_to_agent):
    failed = (await relay(provider, "chat", lambda _: Reply(status=status, error=error))).failed
    assert (failed.failure, isinstance(failed, Rejected), failed.transient) == (failure, goes_to_agent, False)


async def test_responses_are_not_stored_and_their_reasoning_comes_back_sealed(provider):
    await relay(provider, "responses", says("Hi."), effort="high", store=True)
    body = provider.requests[0].body
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("claude-sonnet-4-5", "disabled"),
        ("claude-sonnet-5-5", "between_tools"),
        ("claude-opus-5-5", "adaptive"),
    ],
)
@pytest.mark.parametrize(
    "asked",
    [{"effort": "off"}, {"thinking": {"type": "disabled"}}, {"thinking": {"budget_tokens": 5000}}],
    ids=["the leg", "the agent", "no room"],
)
async def test_thinking_is_turned_off_as_each_claude_takes_it(provider, model, sent, asked):
    assert (await relay(provider, "messages", says("Hi."), model=model, **asked)).failed is None
    assert provider.requests[0].body["thinking"] == {"type": sent}
