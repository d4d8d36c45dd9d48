"""Workers that are killed, frozen or asked to stop."""

import signal
from threading import Event

from council.store import keys
from tests.support.fleet import (
    ask,
    compete,
    descendants,
    expire_leases,
    is_gone,
    leg_on,
    most_at_once,
    until,
    worktrees_of,
)
from tests.support.provider import accepts, after, calls, in_order, prefers, runs, says, turns

FIX = "echo right > word.txt"


def test_after_kill_9_a_leg_resumes_in_its_worktree_and_nothing_is_left(own_fleet, own_client, repo):
    fleet, killed = own_fleet, Event()
    fleet.models.update(
        steady=turns(
            calls("bash", command="echo one >> log.txt"),
            calls("bash", command="echo two >> log.txt"),
            after(killed, calls("bash", command=f"cat log.txt built.txt; {FIX}")),
            says("Done."),
        ),
        # It is caught with the setup broken, and sleeps only on the first worker.
        sleepy=runs("rm check.sh", "sleep $NAP"),
        arbiter=accepts,
    )
    doomed = fleet.start_worker(NAP=600)
    job_id = compete(
        own_client, "steady", "sleepy", verify="sh check.sh", setup="cp check.sh built.txt", env=["NAP"]
    )
    fleet.provider.wait_for(lambda: len(fleet.provider.to("steady")) == 3)
    [sleeper] = until(lambda: descendants(doomed, "sleep"))
    left_behind = worktrees_of(doomed)
    fleet.kill(doomed)
    killed.set()
    until(lambda: is_gone(sleeper))
    heir = fleet.start_worker(home=doomed.home, NAP=0)
    job = own_client.wait(job_id, timeout=90)

    leg = leg_on(job, "steady")
    assert (job.winner, job.verified, job.children) == (leg.id, True, 3)
    assert (leg.takeovers, [attempt.worker for attempt in leg.attempts]) == (1, [heir.id])
    assert [request.turn for request in fleet.provider.to("steady")] == [0, 1, 2, 2, 3]
    assert [request.turn for request in fleet.provider.to("sleepy")] == [0, 1, 2]
    assert any("without --setup" in warning for warning in job.warnings)
    assert "one\ntwo\ngrep" in fleet.provider.to("steady")[-1].tool_output
    assert leg.usage.estimated
    assert job.usage.spent >= fleet.provider.billed
    assert sorted(own_client.apply(job_id)) == ["log.txt", "word.txt"]
    assert len(left_behind) == 2
    until(lambda: not worktrees_of(heir))


def test_a_frozen_coordinator_is_replaced_and_wakes_to_no_effect(own_fleet, own_client):
    fleet, thawed, taken_over = own_fleet, Event(), Event()
    stale = after(thawed, calls("ls"))
    fleet.models.update(
        first=in_order(stale, after(taken_over, says("fresh"))),
        second=in_order(stale, after(taken_over, says("other"))),
        later=after(0.1, says("later")),
        arbiter=prefers("fresh"),
    )
    frozen = fleet.start_worker()
    job_id = ask(own_client, "first", "second", *["later"] * 4, max_concurrency=2)
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 2)
    frozen.send_signal(signal.SIGSTOP)
    fleet.start_worker()
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) >= 4)
    thawed.set()
    frozen.send_signal(signal.SIGCONT)
    until(lambda: frozen.log.read_text().count("No longer holding") == 3)
    assert len(fleet.provider.requests) == 4
    taken_over.set()
    job = own_client.wait(job_id, timeout=60)

    assert (job.answer, job.children) == ("fresh", 7)
    assert [request.turn for request in fleet.provider.to("first")] == [0, 0]
    assert most_at_once([each for each in fleet.provider.requests[2:] if each.model != "arbiter"]) == 2
    assert [event.kind for event in own_client.events(job_id)].count("ended") == 1
    until(lambda: len(fleet.store.fleet.workers()) == 2)


def test_a_leg_that_kills_workers_fails_alone_and_is_not_recovered(own_fleet, own_client):
    fleet, over, spared = own_fleet, Event(), Event()
    fleet.models.update(
        poison=after(over, says("late")), sound=after(spared, says("sound")), main=says("rescued")
    )
    job_id = ask(own_client, "poison", "sound", main="openai/main")
    for lost in (1, 2, 3):
        worker = fleet.start_worker(wait=False)
        # Twice they run together. Then the poisonous one is first in the queue, and runs alone.
        until(lambda: len(fleet.provider.requests) == min(2 * lost, 5))  # noqa: B023
        fleet.kill(worker)
        expire_leases(fleet)
        fleet.store.leases.reap()
    spared.set()
    fleet.start_worker(slots=1, wait=False)
    job = own_client.wait(job_id, timeout=60)
    over.set()

    assert (job.answer, leg_on(job, "poison").failure) == ("sound", "infrastructure")
    assert [leg_on(job, name).takeovers for name in ("poison", "sound")] == [3, 2]
    assert [len(fleet.provider.to(name)) for name in ("poison", "sound", "main")] == [3, 3, 0]


def test_a_suspect_waits_for_its_neighbours_step_and_lets_it_back_in_after_its_own(fleet, client):
    suspected, cleared, provider = Event(), Event(), fleet.provider
    fleet.models.update(
        neighbour=turns(after(suspected, calls("ls")), says("apples")),
        suspect=in_order(
            after(cleared, says("lost")), after(0.2, calls("ls")), after(cleared, says("apples"))
        ),
    )
    job_id = ask(client, "neighbour", "suspect", repo=".")
    provider.wait_for(lambda: len(provider.requests) == 2)
    key = keys.leg(job_id, leg_on(client.get(job_id), "suspect").id)
    fleet.store.connection.call("HSET", key, "losses", 1, "token", "of a worker that died")
    fleet.store.connection.call("ZADD", "council:v1:leases", 0, key)
    until(lambda: fleet.store.connection.call("HGET", key, "losses") == b"2")
    until(lambda: fleet.store.connection.call("HGET", key, "state") == b"running")
    suspected.set()
    provider.wait_for(lambda: len(provider.to("neighbour")) == 2)
    cleared.set()

    assert client.wait(job_id, timeout=60).answer == "apples"
    before, afterwards = provider.to("neighbour")
    alone = provider.to("suspect")[1]
    assert before.ended <= alone.started < alone.ended <= afterwards.started


def test_sigterm_hands_over_at_the_step_boundary_or_before_docker_would_kill(own_fleet, own_client):
    fleet, asked_to_stop, gone = own_fleet, Event(), Event()
    fleet.models.update(
        brisk=turns(calls("bash", command=FIX), after(asked_to_stop, calls("ls")), says("Done.")),
        slow=after(gone, says("Nothing to do.")),
        arbiter=accepts,
    )
    leaving = fleet.start_worker()
    job_id = compete(own_client, "brisk", "slow")
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 3)
    leaving.terminate()
    until(lambda: "Handed over" in leaving.log.read_text())
    asked_to_stop.set()
    heir = fleet.start_worker()
    assert leaving.wait(30) == 0
    gone.set()
    job = own_client.wait(job_id, timeout=60)

    assert "+right" in job.answer
    assert [request.turn for request in fleet.provider.to("brisk")] == [0, 1, 2]
    assert not leg_on(job, "brisk").usage.estimated
    assert [leg.takeovers for leg in job.legs] == [0, 0, 0]
    assert [worker.id for worker in fleet.store.fleet.workers()] == [heir.id]
    assert not list(leaving.home.glob("cache/work/worktrees/*"))


def test_a_job_is_cancelled_with_no_worker_alive(own_fleet, own_client):
    fleet = own_fleet
    never_claimed = ask(own_client, "a", "b")
    assert own_client.cancel(never_claimed)
    assert own_client.get(never_claimed).status == "cancelled"

    fleet.models["a"] = turns(calls("bash", command=FIX), says("…", breaks="stalls"))
    worker = fleet.start_worker()
    job_id = compete(own_client, "a", "a", max_concurrency=1)
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 2)
    fleet.kill(worker)
    expire_leases(fleet)
    assert own_client.cancel(job_id)
    job = own_client.wait(job_id, timeout=60)
    assert (job.status, job.legs[0].status) == ("cancelled", "cancelled")
    assert "+right" in job.legs[0].answer
