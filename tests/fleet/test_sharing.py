"""How jobs share workers, and workers share limits."""

import os
from threading import Event

import pytest

from council import Client
from council.broker import celery_app, nudge
from council.errors import CouncilError
from council.records.base import FORMAT
from council.store import keys
from tests.support.fleet import (
    Fleet,
    ask,
    compete,
    descendants,
    is_gone,
    leg_on,
    most_at_once,
    until,
    worktrees_of,
)
from tests.support.provider import after, calls, fails, in_order, prefers, runs, says, turns


@pytest.fixture(scope="module")
def three_workers(tmp_path_factory):
    """Two of two slots each, and a roomy one that has no key."""
    with Fleet(tmp_path_factory.mktemp("fleet"), forks=True) as fleet:
        fleet.keyed = [fleet.start_worker(2, wait=False) for _ in range(2)]
        fleet.keyless = fleet.start_worker(wait=False, OPENAI_API_KEY=None, OPENAI_BASE_URL=None)
        for worker in (*fleet.keyed, fleet.keyless):
            fleet.wait_until_listed(worker)
        yield fleet


@pytest.fixture
def fleet(three_workers):
    three_workers.provider.requests.clear()
    three_workers.models.update(a=says("apples"), b=says("pears"), arbiter=prefers("pears"))
    return three_workers


def test_a_small_job_overtakes_a_large_one_and_the_keyless_worker_gets_no_leg(fleet, client):
    queued = Event()
    fleet.models["many"] = after(queued, after(0.05, says("same")))
    large = ask(client, *["many"] * 63, max_concurrency=64, budget_tokens=0)
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 4)
    until(lambda: len(client.get(large).legs) == 63)
    small = ask(client, "a", "b", "b")
    until(lambda: len(client.get(small).legs) == 3)
    until(lambda: sorted(worker.busy for worker in fleet.store.fleet.workers()) == [0, 2, 2])
    queued.set()
    legs = [*client.wait(small, timeout=60).legs, *client.wait(large, timeout=60).legs]

    order = [request.model for request in fleet.provider.requests]
    assert sum(model in ("a", "b") for model in order[:16]) == 3
    assert most_at_once(fleet.provider.to("many")) == 4
    assert {leg.status for leg in legs} == {"done"}
    assert {leg.attempts[0].worker for leg in legs} == {worker.id for worker in fleet.keyed}


def test_a_provider_that_no_worker_has_is_refused_at_submission(client):
    with pytest.raises(CouncilError, match="No running worker has a key or endpoint for anthropic"):
        client.submit("Pick.", strategy="judge", models=["openai/a", "anthropic/b"], judge="openai/arbiter")


def test_a_models_request_limit_holds_across_jobs_and_workers(fleet, repo, council_home):
    (council_home / "council.toml").write_text('[models."openai/scarce"]\nmax_requests = 1\n')
    fleet.models["scarce"] = after(0.1, says("same"))
    with Client(fleet.redis.url, cwd=repo) as client:
        jobs = [ask(client, "scarce", "scarce", "scarce") for _ in range(2)]
        assert [client.wait(job, timeout=60).answer for job in jobs] == ["same", "same"]
    assert (len(fleet.provider.requests), most_at_once(fleet.provider.requests)) == (6, 1)


def test_a_429_holds_back_other_jobs_requests_to_that_model_only(fleet, client):
    fleet.models["busy"] = in_order(fails(429, headers={"retry-after": "2"}), says("pears"))
    first = ask(client, "busy", "b")
    until(lambda: fleet.store.connection.call("EXISTS", "council:cooldown:fleet:openai/busy"))
    second = ask(client, "busy", "busy", "b")
    assert [client.wait(job, timeout=60).answer for job in (first, second)] == ["pears", "pears"]

    refused, *later = fleet.provider.to("busy")
    assert len(later) == 3
    assert min(request.started for request in later) >= refused.ended + 2


def test_lost_and_duplicate_nudges_change_nothing(fleet, client, monkeypatch):
    release, queue = Event(), keys.leg_queue("fleet", "openai")
    fleet.models["held"] = after(release, says("same"))
    monkeypatch.setattr("council.broker.nudge", lambda *_: None)  # As if the producer died before it.
    job_id = ask(client, *["held"] * 6)
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 4)
    until(lambda: fleet.store.leases.backlog([queue])[queue][0] == 2)
    fleet.store.connection.call("DEL", queue)
    release.set()
    assert client.wait(job_id, timeout=60).answer == "same"

    job_id = ask(client, "a", "b")
    with celery_app(fleet.redis.url) as app:
        for each in [queue, keys.job_queue("fleet")] * 20:
            nudge(app, each)
    assert client.wait(job_id, timeout=60).answer == "pears"
    assert [len(fleet.provider.to(model)) for model in ("held", "a", "b")] == [6, 1, 1]


def test_cancel_stops_requests_and_commands_on_every_worker_and_keeps_the_work(fleet, client):
    fleet.models.update(
        sleepy=runs("echo right > word.txt; setsid sleep 600 & sleep 600"),
        stalled=turns(calls("bash", command="echo half > word.txt"), says("…", breaks="stalls")),
    )
    job_id = compete(
        client, "sleepy", "stalled", "stalled", "stalled", "a", max_concurrency=4, main="openai/b"
    )

    def sleepers():
        return [process for worker in fleet.keyed for process in descendants(worker, "sleep")]

    until(lambda: len(sleepers()) == 2 and len(fleet.provider.to("stalled")) == 6)
    running = sleepers()
    assert client.cancel(job_id)
    job = client.wait(job_id, timeout=60)

    assert {leg.status for leg in job.legs} == {"cancelled"}
    assert "+right" in leg_on(job, "sleepy").answer
    assert "+half" in leg_on(job, "stalled").answer
    assert all(map(is_gone, running))
    assert not any(map(worktrees_of, fleet.keyed))
    fleet.provider.wait_for(lambda: sum(request.hung_up for request in fleet.provider.requests) == 3)
    assert len(fleet.provider.requests) == 7
    assert not client.cancel(job_id)


def test_a_second_job_ships_only_what_changed(fleet, client, repo):
    def stored_bytes():
        redis = fleet.store.connection
        return sum(redis.call("STRLEN", key) for key in redis.call("KEYS", "council:blob:*"))

    fleet.models["reader"] = runs("cp word.txt copy.txt")
    (repo / "large.bin").write_bytes(os.urandom(300_000))
    client.wait(compete(client, "reader", "reader"), timeout=60)
    before = stored_bytes()
    (repo / "word.txt").write_text("changed\n")
    assert "+changed" in client.wait(compete(client, "reader", "reader"), timeout=60).answer
    assert 0 < stored_bytes() - before < 6000 < before


def test_a_job_of_a_newer_format_is_left_unclaimed_and_reported(fleet, client, monkeypatch):
    done = client.wait(ask(client, "b", "b"), timeout=60)
    newer = fleet.store.jobs.spec(done.id).model_copy(update={"id": "newer", "format": FORMAT + 1})
    with monkeypatch.context() as newer_release:
        newer_release.setattr(keys, "FORMAT", FORMAT + 1)
        fleet.store.jobs.submit(newer)

    until(lambda: "Leaving job newer unclaimed" in fleet.keyless.log.read_text())
    assert [job.status for job in fleet.store.jobs.summaries(["newer"])] == ["queued"]
    with pytest.raises(CouncilError, match="from a newer council"):
        client.get("newer")
