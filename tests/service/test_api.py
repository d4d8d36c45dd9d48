"""The routes, over real HTTP."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from council.store import keys
from council.store.browsing import jobs_before
from tests.support.fleet import models, until
from tests.support.provider import after, fails, prefers, runs, says
from tests.support.repos import make_repo
from tests.support.service import Service

ASK = {"task": "Pick.", "strategy": "judge", "models": models("a", "b"), "judge": "openai/arbiter"}


def events(service, job_id, **headers):
    lines = service.http.get(f"/api/jobs/{job_id}/events", headers=headers).text.splitlines()
    found = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
    assert [line for line in lines if line.startswith("id: ")] == [f"id: {each['id']}" for each in found]
    return found


def test_a_job_sent_many_times_runs_once_and_reads_as_on_the_command_line(service, fleet, client, tmp_path):
    fleet.models.update(a=says("apples"), b=says("pears"), arbiter=prefers("pears"))
    key = {"Idempotency-Key": "once"}

    def post(body):
        return service.http.post("/api/jobs", json=body, headers=key)

    assert post(ASK | {"task": " "}).status_code == 400
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(post, [ASK] * 6))
    assert sorted(reply.status_code for reply in replies) == [200] * 5 + [201]
    (job_id,) = {reply.json()["id"] for reply in replies}
    assert post(dict(reversed(ASK.items()))).json()["id"] == job_id
    assert post(ASK | {"task": "Other."}).status_code == 409

    seen = events(service, job_id)
    assert seen[-1]["kind"] == "ended"
    assert events(service, job_id, **{"Last-Event-ID": seen[2]["id"]}) == seen[3:]
    assert events(service, job_id, **{"Last-Event-ID": seen[-1]["id"]}) == []

    job = service.http.get(f"/api/jobs/{job_id[:8]}").json()
    assert job == fleet.council("show", job_id, "--json", cwd=tmp_path).json
    assert job["answer"] == "pears"
    assert job["usage"]["requests"] == len(fleet.provider.requests)
    budget = service.http.get(f"/api/jobs/{job_id}/budget").json()
    assert budget == {"budget": 1_000_000, "spent": job["tokens"], "reserved": 0, "held": 0}
    [steps] = service.http.get(f"/api/jobs/{job_id}/legs/{job['winner']}/transcript").json()
    assert steps[-1]["text"] == "pears"
    assert "native" not in steps[-1]
    assert service.http.get(f"/api/jobs/{job_id}/transcript", params={"leg": job["winner"]}).json() == [steps]
    assert service.http.get("/api/jobs?limit=1").json()["jobs"][0]["id"] == job_id
    assert len(service.http.get("/api/workers").json()) == 1
    assert service.http.get("/api/stats").json() == client.stats().model_dump(mode="json")
    assert "/api/jobs/{job}/events" in service.http.get("/api/openapi.json").json()["paths"]


def test_patches_download_and_a_failed_leg_replays(service, fleet):
    make_repo(service.root / "words", {"word.txt": "wrong\n"})
    fleet.models.update(
        a=runs("echo right > word.txt"), b=fails(400), c=says("No."), arbiter=prefers("right")
    )
    job_id = service.http.post("/api/jobs", json=ASK | {"strategy": "compete", "repo": "words"}).json()["id"]
    events(service, job_id)
    url = f"/api/jobs/{job_id}"
    job = service.http.get(url).json()
    won, failed = (leg["id"] for leg in job["legs"][:2])

    assert "+right" in job["answer"]
    for path in ("/patch", f"/patch?leg={won}", f"/legs/{won}/patch"):
        assert service.http.get(url + path).text == job["answer"]
    for path in (f"/patch?leg={failed}", "/legs/no/such/patch", "/transcript?leg=none"):
        assert service.http.get(url + path).status_code == 404
    assert service.http.post(f"{url}/replay", json={"model": "no such model"}).status_code == 400
    assert (
        service.http.post(f"{url}/replay", json={"model": f"local/{service.root.parent}"}).status_code == 403
    )
    again = service.http.post(f"{url}/replay", json={"model": "openai/c"})
    assert (again.status_code, again.json()["replay_of"]) == (201, job_id)


def test_a_gate_is_answered_once(service, fleet):
    fleet.models.update(a=says("A plan."))
    (service.root / "gated.yaml").write_text("phases:\n  - {id: plan, strategy: fanout, gate: true}\n")
    body = {"task": "Plan.", "strategy": "flow", "flow": "gated.yaml", "models": models("a")}
    for answer, status in (("approve", "done"), ("reject", "failed")):
        job_id = service.http.post("/api/jobs", json=body).json()["id"]
        url = f"/api/jobs/{job_id}"
        until(lambda url=url: service.http.get(url).json()["status"] == "waiting")
        assert service.http.post(f"{url}/{answer}").status_code == 200
        assert events(service, job_id)[-1]["text"] == status
        assert service.http.post(f"{url}/{answer}").status_code == 409


def test_open_streams_hold_up_neither_requests_nor_shutdown(fleet, tmp_path):
    release, token = threading.Event(), "a-long-enough-test-token"
    fleet.models.update(a=after(release, says("apples")), b=after(release, says("pears")))
    with Service(fleet.environment(COUNCIL_TOKEN=token), tmp_path) as service, ExitStack() as streams:
        streams.callback(release.set)
        cancelled, watched = (
            f"/api/jobs/{service.http.post('/api/jobs', json=ASK).json()['id']}" for _ in range(2)
        )
        request = f"GET {watched}/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\r\n"
        for _ in range(60):  # The pool has 40 threads.
            stream = streams.enter_context(socket.create_connection(("127.0.0.1", service.port), 60))
            stream.sendall(request.encode())
            assert stream.recv(12) == b"HTTP/1.1 200"

        until(lambda: len(fleet.provider.requests) == 4)
        budget = service.http.get(f"{watched}/budget").json()
        assert budget["reserved"] > 0 == budget["spent"] < budget["held"]
        assert service.http.post(f"{cancelled}/replay").status_code == 409
        assert service.http.post(f"{cancelled}/cancel").status_code == 200
        until(lambda: service.http.get(cancelled).json()["status"] == "cancelled")
        assert service.http.post("/api/jobs", json=ASK | {"repo": "."}).status_code == 403

        service.process.terminate()
        assert service.process.wait(30) == 0
        assert token not in service.link + service.log
        assert "Traceback" not in service.log


def test_pages_miss_and_repeat_nothing_though_jobs_tie_come_and_go(own_fleet):
    redis = own_fleet.store.connection
    stored = [(1_700_000_000_000_000 + n // 7, f"a{n:05}") for n in range(1000)]
    redis.batch([("ZADD", keys.JOBS, *job) for job in stored])
    seen, cursor = [], ""
    while page := jobs_before(redis, cursor, 25):
        assert len(page) == 25
        seen += page
        cursor = page[seen[-1]]
        redis.batch([("ZREM", keys.JOBS, seen[-1]), ("ZADD", keys.JOBS, 2e15, f"new{len(seen)}")])
    assert seen == [job_id for _, job_id in reversed(stored)]
