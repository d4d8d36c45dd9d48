"""A Redis that restarts, fills up, forgets, or wants TLS and a password."""

import subprocess
import time
from threading import Event

import pytest

from council.errors import CouncilError
from council.store import Store, keys
from council.store.leases import LEASE_SECONDS
from tests.support.fleet import (
    COUNCIL,
    Fleet,
    ask,
    compete,
    descendants,
    is_gone,
    leg_on,
    models,
    roster,
    until,
)
from tests.support.provider import after, calls, prefers, runs, says, turns


def test_an_outage_longer_than_a_lease_costs_nothing(own_fleet, own_client, repo):
    fleet, down = own_fleet, Event()
    fleet.models.update(a=after(down, says("apples")), b=after(down, says("pears")), arbiter=prefers("pears"))
    fleet.start_worker()
    job_id = ask(own_client, "a", "b")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([COUNCIL, "wait", job_id], cwd=repo, env=fleet.environment(), **pipes) as waiting:
        try:
            fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 2)
            until(lambda: b"cmd=xread" in client_list(fleet))
            fleet.redis.kill()
            down.set()
            back_at = time.monotonic() + LEASE_SECONDS + 1
            early, impatient = fleet.start_worker(wait=False), fleet.start_worker(wait=False)
            until(lambda: all("Waiting for Redis" in each.log.read_text() for each in (early, impatient)))
            impatient.terminate()
            assert impatient.wait(30) == 0
            until(lambda: time.monotonic() > back_at)
            fleet.redis.start()
            out, err = waiting.communicate(timeout=60)
        finally:
            waiting.kill()

    assert (waiting.returncode, out.strip()) == (0, "pears"), err
    assert [leg.takeovers for leg in own_client.get(job_id).legs] == [0, 0, 0]
    assert own_client.get(job_id).usage.spent == fleet.provider.billed
    fleet.wait_until_listed(early)
    assert "Traceback" not in early.log.read_text() + impatient.log.read_text()


def client_list(fleet):
    return fleet.store.connection.call("CLIENT", "LIST")


def test_a_full_redis_stops_new_work_but_keeps_paid_work_and_lets_you_cancel_and_gc(
    own_fleet, own_client, repo
):
    fleet, full = own_fleet, Event()
    fleet.models.update(
        paid=turns(after(full, calls("bash", command="echo right > word.txt")), says("Done.")),
        sleepy=runs("sleep 600"),
        a=says("apples"),
    )
    worker = fleet.start_worker()
    job_id = compete(own_client, "paid", "sleepy")
    fleet.provider.wait_for(lambda: fleet.provider.to("paid"))
    [sleeper] = until(lambda: descendants(worker, "sleep"))
    fleet.store.connection.call("CONFIG", "SET", "maxmemory", 1)
    # The worker must live through having to connect again, too.
    fleet.store.connection.call("CLIENT", "KILL", "TYPE", "normal")
    full.set()

    with pytest.raises(CouncilError, match=r"is full.*council gc"):
        ask(own_client, "a", "a")
    until(lambda: leg_on(own_client.get(job_id), "paid").answer)
    assert own_client.cancel(job_id)
    job = own_client.wait(job_id, timeout=60)
    assert (job.status, len(fleet.provider.to("paid"))) == ("cancelled", 1)
    assert "+right" in leg_on(job, "paid").answer
    assert is_gone(sleeper)
    assert fleet.council("gc", "--older-than", "0s", "--json", cwd=repo).json == {"deleted": [job_id]}
    assert not fleet.store.connection.call("KEYS", f"*{job_id}*")
    assert not fleet.store.connection.call("KEYS", "council:blob*")

    fleet.store.connection.call("CONFIG", "SET", "maxmemory", 0)
    assert own_client.wait(ask(own_client, "a", "a"), timeout=60).answer == "apples"
    assert "Traceback" not in worker.log.read_text()


def test_a_leg_whose_admission_redis_forgot_is_admitted_again(fleet, client):
    release, redis = Event(), fleet.store.connection
    fleet.models.update(a=after(release, says("apples")), b=says("apples"))
    job_id = ask(client, "a", "b", max_concurrency=1, budget_tokens=0)
    fleet.provider.wait_for(lambda: fleet.provider.requests)
    [leg] = client.get(job_id).legs
    job, key = keys.job(job_id), keys.leg(job_id, leg.id)
    redis.batch(
        [
            ("ZREM", "council:v1:leases", key),
            ("DEL", key, f"{job}:legs", keys.transcript(job_id, leg.id, 1)),
            ("HINCRBY", job, "open_legs", -1),
        ]
    )
    release.set()
    assert [leg.status for leg in client.wait(job_id, timeout=60).legs] == ["done", "done"]


def test_a_redis_that_forgets_a_legs_whole_run_costs_no_step_and_no_worker(own_fleet, own_client):
    fleet, back = own_fleet, Event()
    steps = [calls("bash", command=f"echo {word} >> log.txt") for word in ("one", "two")]
    fleet.models["coder"] = turns(*steps, after(back, calls("ls")), says("Done."))
    job_id = own_client.submit("Log.", strategy="solo", repo=".", models=models("coder"))
    cut = fleet.redis.checkpoint()
    fleet.start_worker(wait=False, COUNCIL_KEEP="2s")
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 3)
    fleet.redis.roll_back(cut)
    back.set()
    job = own_client.wait(job_id, timeout=60)

    assert [request.turn for request in fleet.provider.requests] == [0, 1, 2, 3]
    assert (job.usage.spent, job.usage.estimated) == (fleet.provider.billed, False)
    assert job.answer.endswith("+one\n+two\n")
    assert [leg.takeovers for leg in job.legs] == [0]
    # `keep` left the job while it ran, and now deletes it.
    until(lambda: not fleet.store.connection.call("KEYS", "council:[jb]*"))


def test_steps_that_only_the_leg_remembers_are_stored_again(fleet, client):
    cut = Event()
    fleet.models["coder"] = turns(calls("bash", command="touch new"), after(cut, says("Done.")))
    job_id = client.submit("Touch.", strategy="solo", repo=".", models=models("coder"))
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 2)
    [leg] = client.get(job_id).legs
    stored = fleet.store.legs.transcript(job_id, leg.id, 1)
    fleet.store.connection.call("LTRIM", keys.transcript(job_id, leg.id, 1), 0, 0)
    cut.set()

    assert [each.takeovers for each in client.wait(job_id, timeout=60).legs] == [0]
    assert fleet.store.legs.transcript(job_id, leg.id, 1)[:-1] == stored
    assert len(fleet.provider.requests) == 2


def test_tls_and_an_odd_password_work_and_are_masked(tmp_path, repo):
    pem, secret = tmp_path / "redis.pem", "hunter2hunter2"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *options.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True
    )
    with Fleet(tmp_path / "fleet", f"{secret} p@ss:/?#%41;&é'", pem, forks=True) as fleet:
        fleet.models.update(a=says("apples"), b=says("pears"), arbiter=prefers("pears"))
        worker = fleet.start_worker(wait=False)
        wrong = fleet.redis.url.replace(secret, f"{secret}x")
        refused = fleet.council("worker", cwd=repo, expect=1, COUNCIL_REDIS_URL=wrong)
        asked = fleet.council("ask", "Pick.", *roster("a", "b"), cwd=repo)
        with pytest.raises(CouncilError, match="certificate verify failed") as unverified:
            Store(fleet.redis.url.partition("?")[0]).fleet.workers()

    assert asked.out.strip() == b"pears"
    assert "refused the password" in refused.err
    assert secret not in refused.err + asked.err + worker.log.read_text() + str(unverified.value)


@pytest.mark.parametrize(
    "url",
    ["redis://:1234#secret@host", "redis://:12/secret@host/0", "redis://:secret@host?colour=red", "host:1"],
)
def test_a_malformed_url_is_refused_before_any_connection(url):
    with pytest.raises(CouncilError, match="not a Redis URL") as refused:
        Store(url)
    assert "secret" not in str(refused.value)
