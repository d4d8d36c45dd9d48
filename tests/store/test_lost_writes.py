"""Workers' stores on a real Redis that comes back from an earlier point of its append-only file."""

import pytest

from council.records.job import Outcome
from council.records.leg import Ending, LegRequest
from council.records.project import Patch
from council.records.transcript import Step
from council.records.usage import Quote, Usage
from council.store import Store, keys, write_log
from council.store.connection import LeaseLost, StoreUnavailable
from tests.support.redis_server import RedisServer
from tests.support.specs import MEMBER, job_spec

QUEUE = keys.leg_queue("test", "openai")
QUOTE = Quote(whole_input=1_000_000, output_token=10_000)


class World:
    """One job, a worker that coordinates it, and two more."""

    def __init__(self, redis):
        self.redis, self.reader = redis, Store(redis.url)
        self.workers = {name: Store(redis.url, name) for name in ("coordinator", "first", "second")}
        self.coordinator, self.first, self.second = self.workers.values()
        self.catch_up()
        spec = job_spec(members=1, arbiters=0, budget=1000, usd=1)
        self.reader.jobs.submit(spec)
        self.id = spec.id

    def admit(self):
        self.job = self.coordinator.leases.claim(keys.job_queue("test"), "coordinator")
        request = LegRequest(id="leg", kind="member", member=MEMBER)
        self.coordinator.legs.admit(self.job, request, request.digest, QUEUE, MEMBER.model)

    def reserve(self, store, lease, request):
        terms = {"tokens_in": 200, "cap": 200, "floor": 200, "model": "model", "quote": QUOTE}
        return store.ledger.reserve(lease, request, **terms)[0]

    def step(self, store, lease, index):
        assert self.reserve(store, lease, f"request-{index}") == "granted"
        usage = Usage(input=150, output=100, requests=1, cost_usd=0.002)
        store.ledger.settle(lease, f"request-{index}", usage)
        step = Step(role="assistant", text=f"step {index}")
        return store.legs.append(lease, 1, index, step, Patch(text=f"patch {index}"), index)

    def catch_up(self, *, without=()):
        """Spares the test the waits for workers that never come."""
        present = [store for name, store in self.workers.items() if name not in without]
        for store in present:
            store.writes.catch_up()
        self.redis.call("ZREM", "council:awaited", "", *without)
        assert all(store.writes.catch_up() for store in present)

    def state(self):
        return self.reader.jobs.get(self.id), self.reader.legs.transcript(self.id, "leg", 1)


@pytest.fixture
def world(tmp_path):
    with RedisServer(tmp_path, options=["--appendfsync", "always"]) as redis:
        yield World(redis)


def test_wherever_its_history_is_cut_a_job_comes_back_as_it_was(world):
    cuts = [world.redis.checkpoint()]

    def then(_):
        cuts.append(world.redis.checkpoint())

    then(world.admit())
    then(lease := world.first.leases.claim(QUEUE, "first"))
    then(world.step(world.first, lease, 0))
    then(world.reserve(world.first, lease, "in flight"))
    then(world.first.leases.release(lease))
    then(lease := world.second.leases.claim(QUEUE, "second"))
    then(world.second.legs.append(lease, 1, 1, Step(role="assistant", text="Done."), None, 1))
    then(world.second.legs.finish(lease, Ending(text="Done."), None))
    world.coordinator.jobs.end(world.id, Outcome.done("Done.", winner="leg"), world.job)
    before = world.state()

    for cut in reversed(cuts):
        world.redis.roll_back(cut)
        assert world.state() != before
        world.catch_up()
        assert world.state() == before
    assert (before[0].status, before[0].tokens, len(before[1])) == ("done", 650, 2)


def test_nobody_spends_or_reads_until_what_was_spent_is_known_again(world):
    world.admit()
    cut, lease = world.redis.checkpoint(), world.first.leases.claim(QUEUE, "first")
    for index in range(3):
        world.step(world.first, lease, index)
    world.redis.roll_back(cut)

    assert not world.second.writes.catch_up()
    with pytest.raises(StoreUnavailable, match="lost writes"):
        world.second.leases.claim(QUEUE, "second")
    with pytest.raises(StoreUnavailable, match="lost writes"):
        world.first.legs.transcript(world.id, "leg", 1)
    world.catch_up()
    assert world.second.leases.claim(QUEUE, "second") is None
    assert world.reserve(world.first, lease, "one too many") == "short"


def test_a_worker_that_comes_late_is_charged_for_but_does_not_take_its_leg_back(world):
    world.admit()
    cut, stale = world.redis.checkpoint(), world.first.leases.claim(QUEUE, "first")
    world.step(world.first, stale, 0)
    world.reserve(world.first, stale, "in flight")
    world.redis.roll_back(cut)
    world.catch_up(without=["first"])
    lease = world.second.leases.claim(QUEUE, "second")
    world.catch_up()

    assert world.state()[0].tokens == 250 + 400
    assert world.reserve(world.second, lease, "one too many") == "short"
    with pytest.raises(LeaseLost):
        world.reserve(world.first, stale, "another")


def test_a_lease_whose_release_nobody_can_redo_is_not_a_lost_worker(world):
    world.admit()
    lease = world.first.leases.claim(QUEUE, "first", seconds=0)
    cut = world.redis.checkpoint()
    world.first.leases.release(lease)
    world.redis.roll_back(cut)
    world.catch_up(without=["first"])
    world.second.leases.reap()
    assert world.second.leases.claim(QUEUE, "second", seconds=0).losses == 0
    world.second.leases.reap()
    assert world.second.leases.claim(QUEUE, "second").losses == 1


def test_a_loss_longer_than_the_log_leaves_the_lease_and_says_how_many_steps_are_left(world, monkeypatch):
    monkeypatch.setattr(write_log, "LOG_BYTES", 0)
    world.admit()
    lease = world.first.leases.claim(QUEUE, "first")
    cut = world.redis.checkpoint()
    for index in range(2):
        world.step(world.first, lease, index)
    world.redis.roll_back(cut)
    world.catch_up()
    assert world.step(world.first, lease, 2) == 0
