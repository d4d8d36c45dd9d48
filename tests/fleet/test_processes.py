"""A worker of several processes looks and behaves like a worker of one."""

import json
import os
import threading

import psutil
import pytest

from tests.support.fleet import Fleet, compete, descendants, expire_leases, is_gone, until
from tests.support.provider import after, runs
from workers.processes import supervisor

pytestmark = pytest.mark.slow

TWO = ("--processes", "2")


def logged(worker, action):
    lines = worker.log.read_text().rpartition("\n")[0].splitlines()
    return [line for line in map(json.loads, lines) if line["action"] == action]


def start(fleet, slots, **options):
    worker = fleet.start_worker(slots, *TWO, COUNCIL_LOG_FORMAT="json", **options)
    until(lambda: len(logged(worker, "worker_ready")) == 2)
    return worker, psutil.Process(worker.pid).children()


def test_they_are_one_worker_that_outlives_a_crash_and_hands_over_when_stopped(own_fleet, own_client):
    fleet, answer = own_fleet, threading.Event()
    fleet.models.update(a=after(answer, runs("true")))
    worker, processes = start(fleet, 3)
    job_id = compete(own_client, *"aaaa")

    until(lambda: [each.busy for each in fleet.store.fleet.workers()] == [3])
    [listed] = fleet.council("workers", "--json", cwd=fleet.folder).json
    assert (listed["id"], listed["slots"], listed["processes"], listed["jobs"]) == (worker.id, 3, 2, 1)
    attempts = [attempt for leg in own_client.get(job_id).legs for attempt in leg.attempts]
    assert [each.worker for each in attempts if each.worker] == [worker.id] * 3

    processes[0].kill()
    until(lambda: len(logged(worker, "worker_ready")) == 3)
    assert len(logged(worker, "process_replaced")) == 1
    assert [each.id for each in fleet.store.fleet.workers()] == [worker.id]

    processes = psutil.Process(worker.pid).children()
    worker.terminate()
    until(lambda: len(logged(worker, "worker_stopping")) == 2)
    answer.set()
    assert worker.wait(30) == 0
    assert all(map(is_gone, processes))
    assert logged(worker, "handed_over")
    own_client.cancel(job_id)
    expire_leases(fleet)
    assert {event.worker for event in own_client.events(job_id) if event.worker} == {worker.id}


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs taskset and prlimit")
def test_they_share_the_cores_and_die_with_the_command(own_fleet, own_client, tmp_path):
    fleet, turn = own_fleet, tmp_path / "turn"
    # Each keeps the one core busy, and would find the folder there if they ran together.
    spin = f"mkdir {turn} && {{ timeout 0.7 sh -c 'while :; do :; done'; rmdir {turn}; echo alone; }}"
    both = threading.Barrier(2)

    def together(request):
        if request.turn == 0:
            both.wait(60)
        return runs(spin, "sleep 600")(request)

    fleet.models.update(a=together)
    one_core = ("taskset", "--cpu-list", str(max(os.sched_getaffinity(0))))
    worker, processes = start(fleet, 2, prefix=(*one_core, "prlimit", "--nofile=256:"), COUNCIL_SANDBOX="off")
    assert [each.rlimit(psutil.RLIMIT_NOFILE)[0] for each in processes] == [520, 520]
    compete(own_client, "a", "a")

    until(lambda: len(descendants(worker, "sleep")) == 2)
    assert ["alone" in each.tool_output for each in fleet.provider.requests if each.turn == 1] == [True] * 2

    processes += descendants(worker, "sleep")
    worker.kill()
    until(lambda: all(map(is_gone, processes)))


def test_by_default_there_is_one_for_each_core_that_has_64_slots(monkeypatch):
    monkeypatch.setattr(supervisor, "usable_cores", lambda: 4)
    assert [supervisor.default_processes(slots) for slots in (1, 127, 128, 1000)] == [1, 1, 2, 4]


def test_what_waiting_cannot_mend_is_said_once(tmp_path):
    with Fleet(tmp_path, password="right") as fleet:
        wrong = fleet.redis.url.replace("right", "wrong")
        refused = fleet.council("worker", *TWO, cwd=tmp_path, expect=1, COUNCIL_REDIS_URL=wrong)
        too_many = fleet.council("worker", *TWO, "--concurrency", 1, cwd=tmp_path, expect=1)
    assert refused.err.count("refused the password") == 1
    assert "each needs a slot" in too_many.err
