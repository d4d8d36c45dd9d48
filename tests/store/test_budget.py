"""The ledger on a real Redis, under any interleaving of what workers can do to it."""

import itertools
from contextlib import suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from council.records.failure import Failure
from council.records.job import Gate
from council.records.leg import Ending, LegRequest
from council.records.transcript import Step
from council.records.usage import NANODOLLARS, Quote, Usage
from council.store import Store, keys
from council.store.connection import LeaseLost
from tests.support.redis_server import RedisServer
from tests.support.specs import MEMBER, job_spec

FLOOR = 50
serial = itertools.count()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield Store(server.url)


class Job:
    def __init__(self, store, **spec):
        self.store = store
        self.spec = job_spec(pool=f"pool-{next(serial)}", **spec)
        self.queue = keys.leg_queue(self.spec.pool, "openai")
        store.jobs.submit(self.spec)
        self.lease = store.leases.claim(keys.job_queue(self.spec.pool), "coordinator", seconds=600)

    def admit(self, kind="member"):
        request = LegRequest(id=f"leg-{next(serial)}", kind=kind, member=MEMBER)
        self.store.legs.admit(self.lease, request, request.digest, self.queue, MEMBER.model)

    def claim(self, seconds=600):
        return self.store.leases.claim(self.queue, "worker", seconds=seconds)

    def start(self, kind="member"):
        self.admit(kind)
        return self.claim()

    def reserve(self, lease, tokens_in, cap, request="request", quote=None, likely=None):
        return self.store.ledger.reserve(
            lease,
            request,
            tokens_in=tokens_in,
            cap=cap,
            floor=FLOOR,
            model=self.spec.pool,
            quote=quote,
            likely=likely,
        )

    def recover(self, lease, needed=100):
        ending = Ending(failure=Failure.PROVIDER)
        return self.store.legs.recover(
            lease, ending, None, model="openai/main", queue=self.queue, tokens_needed=needed
        )

    def result(self):
        return self.store.jobs.get(self.spec.id)


class Interleaving(RuleBasedStateMachine):
    def __init__(self, store):
        super().__init__()
        self.store = store

    @initialize(
        budget=st.just(0) | st.integers(500, 6000),
        usd=st.none() | st.integers(1, 60).map(lambda mills: mills / 1000),
        members=st.integers(1, 4),
        spare=st.integers(0, 2),
    )
    def submit(self, budget, usd, members, spare):
        self.job = Job(self.store, members=members, budget=budget, usd=usd, children=members + 1 + spare)
        self.leases = [self.job.start()]  # Stale ones stay, as a frozen worker keeps its own.
        self.sent = []
        self.billed = self.billed_nanodollars = self.unconfirmed_nanodollars = 0

    @rule(kind=st.sampled_from(["member", "arbiter"]), dies=st.booleans())
    def admit_and_claim(self, kind, dies):
        self.job.admit(kind)
        self.claim(dies)

    @rule(dies=st.booleans())
    def claim(self, dies):
        self.leases += filter(None, [self.job.claim(seconds=0 if dies else 600)])

    @rule(
        data=st.data(),
        tokens_in=st.integers(1, 2000),
        cap=st.integers(1, 3000),
        use=st.sampled_from([0, 0.5, 1]),
        cached=st.sampled_from([0, 0.95]),
        cancelled=st.booleans(),
        rates=st.sampled_from([(0, 0), (38, 150), (3750, 15_000), (9000, 1)]),
    )
    def send_request(self, data, tokens_in, cap, use, cached, cancelled, rates):
        quote, likely = Quote(tokens_in * rates[0], rates[1]), int(tokens_in * (1 - cached))
        lease, request = data.draw(st.sampled_from(self.leases)), f"request-{next(serial)}"
        with suppress(LeaseLost):
            answer, granted = self.job.reserve(lease, tokens_in, cap, request, quote, likely)
            if answer == "granted":
                assert self.job.reserve(lease, tokens_in, cap, request, quote) == (answer, granted)
                assert min(cap, FLOOR) <= granted <= cap
                used_in, used_out = int(tokens_in * use), int(granted * use)
                cost = used_in * rates[0] + used_out * rates[1]
                usage = Usage(input=used_in, output=used_out, requests=1, cost_usd=cost / NANODOLLARS)
                self.billed_nanodollars += cost
                self.billed += usage.spent
                if cancelled:
                    usage = Usage(requests=1, unconfirmed=tokens_in + granted)
                    self.unconfirmed_nanodollars += cost
                self.sent.append((lease, request, usage))

    @precondition(lambda self: self.sent)
    @rule(data=st.data())
    def settle_perhaps_again(self, data):
        with suppress(LeaseLost):
            self.store.ledger.settle(*data.draw(st.sampled_from(self.sent)))

    @rule(data=st.data(), how=st.sampled_from(["finish", "recover", "release"]))
    def let_go(self, data, how):
        lease = data.draw(st.sampled_from(self.leases))
        with suppress(LeaseLost):
            if how == "finish":
                self.store.legs.finish(lease, Ending(), None)
            elif how == "recover":
                self.job.recover(lease)
            else:
                self.store.leases.release(lease)

    @rule()
    def reap(self):
        self.store.leases.reap(self.job.spec.id)

    @invariant()
    def the_caps_hold(self):
        result, limits = self.job.result(), self.job.spec.limits
        if limits.budget_tokens:
            assert max(self.billed, result.usage.spent + result.usage.unconfirmed) <= limits.budget_tokens
        if limits.budget_usd:
            shown = round(result.usage.cost_usd * NANODOLLARS)
            assert max(self.billed_nanodollars, shown) <= round(limits.budget_usd * NANODOLLARS)
        assert result.children == sum(len(leg.attempts) for leg in result.legs) <= limits.max_children
        if all(leg.status != "running" for leg in result.legs):
            assert result.usage.spent + result.usage.unconfirmed >= self.billed
            assert not limits.budget_usd or shown >= self.billed_nanodollars - self.unconfirmed_nanodollars


def test_spend_never_passes_the_budget(store):
    run_state_machine_as_test(
        lambda: Interleaving(store), settings=settings(max_examples=60, stateful_step_count=30)
    )


def test_a_greedy_member_leaves_the_others_their_share_and_the_arbiter_its_quarter(store):
    job = Job(store, members=3, budget=12_000)
    assert job.reserve(job.start(), 100, 10**6) == ("granted", 2900)
    assert job.reserve(job.start(), 100, 10**6) == ("granted", 2900)
    assert job.reserve(job.start(), 100, 10**6) == ("granted", 2900)
    assert job.reserve(job.start("arbiter"), 100, 10**6) == ("granted", 2900)


def test_dollars_are_shared_in_the_same_way_and_a_dead_workers_are_gone(store):
    job, quote = Job(store, members=3, usd=0.04), Quote(whole_input=1_000_000, output_token=10_000)
    job.admit()
    assert job.reserve(job.claim(seconds=0), 100, 10**6, quote=quote) == ("granted", 900)
    for kind in ("member", "member", "arbiter"):
        lease = job.start(kind)
        assert job.reserve(lease, 100, 10**6, "unpriced") == ("usd_short", 10_000_000)
        assert job.reserve(lease, 100, 10**6, quote=quote) == ("granted", 900)
    store.leases.reap(job.spec.id)
    assert job.result().usage.cost_usd == pytest.approx(0.01)
    assert job.reserve(job.claim(), 100, 10**6, "again", quote) == ("usd_short", 0)


def test_nothing_is_granted_past_the_deadline_whose_clock_stops_at_a_gate(store):
    job, gate = Job(store, deadline=3600), Gate(key="gate", question="Go on?", about="")
    key, lease, redis = keys.job(job.spec.id), job.start(), store.connection
    store.gates.ask(job.lease, gate)
    assert store.gates.park(job.lease, [gate.key])
    left = store.jobs.seconds_left(job.spec.id)
    for field in ("deadline", "parked"):  # A day goes by.
        redis.call("HINCRBY", key, field, -86_400_000)
    assert store.jobs.seconds_left(job.spec.id) == left
    store.gates.answer(job.spec.id, gate, approved=True)
    assert 0 < store.jobs.seconds_left(job.spec.id) <= left
    assert job.reserve(lease, 100, 100) == ("granted", 100)
    redis.call("HINCRBY", key, "deadline", -3_600_000)
    assert job.reserve(lease, 100, 100, "another") == ("late", 0)
    assert job.recover(lease) == "time"


def test_only_the_model_that_counted_a_conversation_inherits_its_counts(store):
    job = Job(store)
    lease = job.start()
    store.legs.append(lease, 1, 0, Step(role="assistant", input_tokens=7), None, 0)
    request = LegRequest(id="next", kind="member", continues=lease.leg)
    for model, count in {"openai/a:high": 7, "openai/main": None}.items():
        assert [step.input_tokens for step in store.legs.inherited(job.spec.id, request, model)] == [count]


def test_what_a_leg_leaves_can_be_drawn_by_one_that_runs_out(store):
    job = Job(store, members=2, budget=8000)
    thrifty, hungry = job.start(), job.start()
    assert job.reserve(hungry, 4000, 1000) == ("short", 3000)
    store.legs.finish(thrifty, Ending(), None)
    assert job.reserve(hungry, 4000, 1000) == ("granted", 1000)


def test_headroom_is_common_and_a_request_waits_for_those_in_flight(store):
    job = Job(store, members=3, budget=12_000)
    first, second, third = job.start(), job.start(), job.start()
    assert job.reserve(first, 5000, 500, likely=100) == ("granted", 500)
    assert job.reserve(second, 5000, 500, likely=100)[0] == "crowded"
    assert job.reserve(third, 9000, 500, likely=100) == ("short", 9000)
    store.ledger.settle(first, "request", Usage(input=100, cache_read=4900, output=50))
    assert job.reserve(second, 5000, 500, likely=100) == ("granted", 500)


def test_a_missed_cache_ends_the_leg_that_missed_and_spares_the_arbiter(store):
    job = Job(store, members=2, budget=8000)
    unlucky, peer = job.start(), job.start()
    job.reserve(unlucky, 4000, 100, likely=100)
    store.ledger.settle(unlucky, "request", Usage(input=4000, output=100))
    assert job.reserve(unlucky, 100, 100, "next", likely=10)[0] == "short"
    assert job.reserve(peer, 100, 10**6) == ("granted", 1800)
    assert job.reserve(job.start("arbiter"), 100, 10**6) == ("granted", 1900)


def test_cache_reads_are_shown_but_not_charged(store):
    job = Job(store, members=1, arbiters=0, budget=1000)
    lease = job.start()
    job.reserve(lease, 800, 100)
    store.ledger.settle(
        lease, "request", Usage(input=50, cache_read=700, cache_write=50, output=10, cost_usd=0.25)
    )
    assert store.ledger.room(lease)[0].to_spend == 890
    assert (job.result().usage.cache_read, job.result().usage.cost_usd) == (700, 0.25)


def test_a_dead_workers_request_is_charged_as_reserved_and_it_can_spend_no_more(store):
    job = Job(store, budget=10_000)
    job.admit()
    frozen = job.claim(seconds=0)
    job.reserve(frozen, 300, 200)
    store.leases.reap(job.spec.id)
    assert job.result().usage == Usage(input=300, output=200, requests=1, cost_usd=None, estimated=True)
    with pytest.raises(LeaseLost):
        job.reserve(frozen, 300, 200, "another")


@pytest.mark.parametrize(
    ("children", "needed", "answer"), [(3, 100, "children"), (4, 3001, "tokens"), (4, 3000, "queued")]
)
def test_recovery_takes_nothing_that_the_plan_needs(store, children, needed, answer):
    job = Job(store, members=2, budget=8000, children=children)
    assert job.recover(job.start(), needed) == answer
