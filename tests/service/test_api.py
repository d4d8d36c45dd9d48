"""The routes, over real HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.fleet import models
from tests.support.provider import prefers, says

ASK = {"task": "Pick.", "strategy": "judge", "models": models("a", "b"), "judge": "openai/arbiter"}


def events(service, job_id, **headers):
    lines = service.http.get(f"/api/jobs/{job_id}/events", headers=headers).text.splitlines()
    found = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
    assert [line for line in lines if line.startswith("id: ")] == [f"id: {each['id']}" for each in found]
    return found


def test_a_job_sent_many_times_runs_once_and_reads_as_on_the_command_line(service, fleet, tmp_path):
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
    assert service.http.get("/api/stats").json() == fleet.council("stats", "--json", cwd=tmp_path).json
    assert "/api/jobs/{job}/events" in service.http.get("/api/openapi.json").json()["paths"]
