"""Quick checks of the store's scripts, on fakeredis."""

import fakeredis
import pytest
import redis

from council.records.leg import LegRequest
from council.store import Store, keys
from tests.support.specs import MEMBER, job_spec

QUEUE = keys.leg_queue("test", "openai")


@pytest.fixture
def store(monkeypatch):
    server = fakeredis.FakeServer()
    monkeypatch.setattr(
        redis.Redis, "from_url", lambda *_, **__: fakeredis.FakeRedis(server=server, protocol=2)
    )
    return Store("redis://unused.invalid")


def queue_legs(store, count):
    spec = job_spec(members=count)
    store.jobs.submit(spec)
    lease = store.leases.claim(keys.job_queue("test"), "coordinator")
    for number in list(range(count)) * 2:  # Every script may be sent twice.
        request = LegRequest(id=f"leg-{number}", kind="member", member=MEMBER)
        store.legs.admit(lease, request, request.digest, QUEUE, MEMBER.model)
    return spec.id


def test_a_small_job_takes_turns_with_a_large_one_and_no_leg_is_claimed_twice(store):
    large, small = queue_legs(store, 20), queue_legs(store, 3)
    claimed = [lease.job for lease in iter(lambda: store.leases.claim(QUEUE, "worker"), None)]
    assert (claimed[:6].count(small), claimed.count(large), len(claimed)) == (3, 20, 23)
