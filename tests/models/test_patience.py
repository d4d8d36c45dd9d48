"""How long a failing provider is waited for, on a clock that only the waiting moves."""

from types import SimpleNamespace

import pytest

from council.records.failure import Failure
from council.records.usage import Usage
from tests.models.conftest import Ledger
from workers.models.exchange import RequestFailed
from workers.models.failures import retries

pytestmark = pytest.mark.anyio

OVERLOADED = {"usage": Usage(), "transient": True}
QUEUED = OVERLOADED | {"rate_limited": True, "retry_after": 20}


@pytest.fixture
def wait_out(monkeypatch):
    """One reply from a provider that fails for so long: whether it came, when, and the meter."""
    clock = SimpleNamespace(now=1.0)

    async def sleep(seconds):
        clock.now += seconds

    monkeypatch.setattr(retries, "clock", SimpleNamespace(now=lambda: clock.now))
    monkeypatch.setattr(retries, "asyncio", SimpleNamespace(sleep=sleep))

    async def run(failure, seconds=10**9, *, has_paid_work=True, has_main=False):
        async def send():
            if clock.now < seconds:
                raise RequestFailed(Failure.PROVIDER, "Overloaded, says key-123456.", **failure)

        meter = Ledger(has_main=has_main)
        try:
            await retries.Retries(meter, 600, ["key-123456"], has_paid_work=has_paid_work).run(send)
        except RequestFailed:
            return False, clock.now, meter
        return True, clock.now, meter

    return run


@pytest.mark.parametrize(
    ("leg", "earliest", "latest"),
    [({}, 600, 620), ({"has_main": True}, 45, 75), ({"has_paid_work": False}, 30, 40)],
    ids=["paid work", "a main model to hand over to", "a first request"],
)
async def test_when_it_gives_up(wait_out, leg, earliest, latest):
    answered, when, meter = await wait_out(OVERLOADED, **leg)
    assert (answered, earliest <= when <= latest) == (False, True)
    assert all("trying again" in each and "says ***" in each for each in meter.delays)
    assert meter.delays


async def test_it_notices_soon_when_the_provider_is_back(wait_out):
    answered, when, _ = await wait_out(OVERLOADED, 500)
    assert (answered, when < 520) == (True, True)


@pytest.mark.parametrize("leg", [{"has_paid_work": False}, {"has_main": True}])
async def test_a_rate_limit_that_says_when_to_retry_is_a_queue(wait_out, leg):
    assert (await wait_out(QUEUED, 590, **leg))[0]


@pytest.mark.parametrize(("usage", "tries"), [(None, 5), (Usage(input=150_000), 5), (Usage(input=900), 46)])
async def test_failures_that_are_paid_for_are_tried_less_often_but_for_minutes(wait_out, usage, tries):
    _, when, meter = await wait_out({"usage": usage, "transient": True})
    assert (len(meter.delays) < tries, when > 360) == (True, True)
