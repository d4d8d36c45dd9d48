"""A stopped service, a sleep, a full disk or a reinstall says nothing of a patch."""

import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event

import psutil

import workers
from tests.support.fleet import compete, descendants, leg_on, models, until
from tests.support.provider import accepts, after, calls, runs, says, turns

FIX = "echo right > word.txt"


def signal_all(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def family(worker):
    return [psutil.Process(worker.pid), *psutil.Process(worker.pid).children(recursive=True)]


def solo(client, **options):
    return client.submit("Fix it.", strategy="solo", models=models("a"), repo=".", **options)


def test_a_worker_stopped_with_all_its_processes_hands_its_commands_over(own_fleet, own_client):
    """The children hear first, and one check answers the signal by passing."""
    fleet = own_fleet
    fleet.models.update(a=runs(FIX), b=runs("echo worse > word.txt"), arbiter=accepts)
    stopped = fleet.start_worker(NAP=600)
    nap = "grep -qx wrong word.txt || { sleep $NAP & wait $!; }"
    verify = f"grep -qx worse word.txt && trap 'exit 0' TERM; {nap} && sh check.sh"
    job_id = compete(own_client, "a", "b", verify=verify, env=["NAP"])
    until(lambda: len(descendants(stopped, "sleep")) == 2)
    signal_all(sorted(family(stopped), key=lambda each: each.pid == stopped.pid), signal.SIGTERM)
    fleet.start_worker(NAP=0, wait=False)
    job = own_client.wait(job_id, timeout=60)

    assert [leg_on(job, name).verified for name in "ab"] == [True, False]
    assert not any(each.failure or each.takeovers for each in job.commands)


def test_a_sleep_uses_up_no_time_limit(own_fleet, own_client, monkeypatch):
    fleet, frozen = own_fleet, Event()
    fleet.models.update(a=runs(FIX), b=turns(after(frozen, says("Nothing to do."))), arbiter=accepts)
    worker = fleet.start_worker(COUNCIL_SILENCE_SECONDS=4)
    monkeypatch.setenv("COUNCIL_VERIFY_MINUTES", str(4 / 60))
    job_id = compete(own_client, "a", "b", verify="sh check.sh && sleep 1 && sleep 0.3")
    until(lambda: descendants(worker, "sleep"))
    signal_all(asleep := family(worker), signal.SIGSTOP)
    try:
        frozen.set()
        Event().wait(4.2)  # The length of the sleep is the input.
    finally:
        signal_all(asleep, signal.SIGCONT)
    job = own_client.wait(job_id, timeout=60)

    assert (job.verified, leg_on(job, "b").failure, len(fleet.provider.to("b"))) == (True, None, 1)


def test_a_full_disk_is_no_verdict_and_can_be_replayed(fleet, client):
    fleet.models["a"] = runs(FIX)
    job = client.wait(solo(client, verify="sh check.sh && echo built > /dev/full"))
    assert (job.exit_code, leg_on(job, "a").verified) == (3, None)
    assert "disk is full" in job.commands[-1].error

    replay = client.wait(client.replay(job.id))
    assert (replay.commands[-1].reused_from, len(fleet.provider.to("a"))) == (None, 2)


def test_a_test_about_full_disks_can_fail(fleet, client):
    fleet.models["a"] = runs(f"{FIX}; echo 'raise OSError(errno.ENOSPC)' > test_disk.py")
    job = client.wait(solo(client, verify="sh check.sh && echo built > /dev/full"))
    assert (job.exit_code, leg_on(job, "a").verified) == (4, False)


def test_a_patch_is_blamed_for_the_setup_only_if_that_works_without_it(fleet, client):
    released = Event()
    fleet.models["a"] = turns(calls("bash", command=FIX), after(released, says("Done.")))
    fleet.models["b"] = runs("rm check.sh")
    blamed = client.submit(
        "Fix it.", strategy="solo", models=models("b"), repo=".", verify="true", setup="cat check.sh"
    )
    assert leg_on(client.wait(blamed), "b").verified is False

    with socket.create_server(("127.0.0.1", 0)) as index:
        job_id = solo(client, verify="sh check.sh", setup=f": < /dev/tcp/127.0.0.1/{index.getsockname()[1]}")
        fleet.provider.wait_for(lambda: len(fleet.provider.to("a")) == 2)
    released.set()
    job = client.wait(job_id)
    assert (leg_on(job, "a").verified, job.commands[-1].failure) == (None, "infrastructure")


def test_commands_start_while_council_is_being_reinstalled(tmp_path):
    shutil.copytree(Path(workers.__file__).parent, tmp_path / "workers")
    program = """
import asyncio, pathlib, shutil
from workers.shell.process import run_process
shutil.rmtree("workers")
running = run_process(["/bin/echo", "ran"], environment={}, directory=pathlib.Path("/"), timeout=30)
print(asyncio.run(running).output)
"""
    ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert ran.stdout.strip() == b"ran", ran.stderr


def test_outside_agents_start_while_council_is_being_reinstalled(tmp_path):
    shutil.copytree(Path(workers.__file__).parent, tmp_path / "workers")
    program = """
import pathlib, shutil, subprocess, types
from council.config.harnesses import Harness
from workers.harnesses.invocation import Invocation
shutil.rmtree("workers")
layout = types.SimpleNamespace(lent=pathlib.Path.cwd(), shell_lent=pathlib.Path.cwd())
subprocess.run(Invocation("cat", Harness(command=["cat"]), "m", 0, layout, None).program("ran").argv)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "stdout").read_text() == "ran"


def test_near_the_deadline_members_stop_and_their_work_is_verified_and_judged(fleet, client):
    begun = Event()
    fleet.models.update(
        first=turns(after(begun, calls("bash", command=FIX)), says("Done.")),
        late=runs("echo never > word.txt"),
        arbiter=accepts,
    )
    job_id = compete(client, "first", "late", verify="sh check.sh", deadline="1h", max_concurrency=1)
    fleet.provider.wait_for(lambda: fleet.provider.to("first"))
    fleet.store.connection.call(
        "HINCRBY", f"council:job:{job_id}", "deadline", -52 * 60_000
    )  # 8 minutes left.
    begun.set()
    job = client.wait(job_id, timeout=60)

    assert (job.exit_code, job.verified, job.reviewed) == (0, True, True)
    assert (leg_on(job, "late").failure, fleet.provider.to("late")) == ("timeout", [])


def test_a_job_whose_deadline_passed_between_legs_can_be_replayed(own_fleet, own_client):
    own_fleet.models["a"] = says("Here.")
    job_id = own_client.submit("Say.", strategy="solo", models=models("a"), deadline="1h")
    own_fleet.store.connection.call("HINCRBY", f"council:job:{job_id}", "deadline", -3_700_000)
    job = own_client.wait(job_id, timeout=30)
    assert (job.exit_code, job.interrupted, job.legs) == (2, True, ())
    assert own_client.get(own_client.replay(job_id)).replay_of == job_id
