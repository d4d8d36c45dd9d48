import json
import logging
from datetime import timedelta

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from council import Client
from council.logs import _Json
from council.store import keys
from tests.support.fleet import KEY, ask, expire_leases, leg_on, until
from tests.support.provider import fails, prefers, says
from tests.support.service import Service
from tests.support.specs import job_spec


def scrape(service):
    """Returns a function that sums a metric's samples with the given labels."""
    families = text_string_to_metric_families(service.http.get("/metrics").raise_for_status().text)
    samples = [sample for family in families for sample in family.samples]

    def total(name, **labels):
        found = [s for s in samples if s.name == f"council_{name}" and labels.items() <= s.labels.items()]
        assert found, f"no {name} with {labels}"
        return sum(sample.value for sample in found)

    return total


def test_an_operator_sees_the_fleet(own_fleet, council_home, tmp_path):
    """One server and one worker for all of it, since each takes seconds to start."""
    fleet = own_fleet
    (council_home / "council.toml").write_text('[models."openai/b"]\nprice = {input = 2, output = 10}\n')
    worker = fleet.start_worker(slots=3, wait=False, COUNCIL_LOG_FORMAT="json")
    with Service(fleet.environment(), tmp_path, "--log-format", "json") as service:
        fleet.wait_until_listed(worker)
        job = _work_is_counted(fleet, service, tmp_path)
        _queues_and_takeovers(fleet, service)
        lines = [json.loads(line) for line in worker.log.read_text().splitlines()]
        _probes(fleet, service)
        served = [json.loads(line) for line in service.log.splitlines()]

    claimed = {(line["job"], line.get("leg")) for line in lines if line["action"] == "claimed"}
    assert claimed >= {(job.id, leg.id) for leg in job.legs}
    assert {line["worker"] for line in lines} == {worker.id}
    assert [line["path"] for line in served if line.get("job") == job.id] == [f"/api/jobs/{job.id}/cancel"]
    assert service.token not in json.dumps(served)


def _work_is_counted(fleet, service, folder):
    fleet.models.update(a=fails(401), b=says("pears"), main=says("plums"), arbiter=prefers("pears"))
    with Client(fleet.redis.url, cwd=folder) as client:
        job = client.wait(ask(client, "a", "b", main="openai/main"))
    service.http.post(f"/api/jobs/{job.id}/cancel")
    assert fleet.store.jobs.collect(timedelta(0)) == [job.id]

    total = scrape(service)
    assert total("tokens_total") == fleet.provider.billed
    assert total("tokens_total", model="openai/main") == leg_on(job, "a").usage.spent
    assert total("cost_usd_total", model="openai/b") == pytest.approx(leg_on(job, "b").usage.cost_usd)
    assert total("unpriced_requests_total") == total("requests_total") - 1
    assert total("recoveries_total", failure="provider") == total("jobs_total", status="done") == 1
    assert total("legs_total", kind="member", outcome="done") == 2
    assert total("queue_wait_seconds_count", kind="member") == 3
    assert total("queue_wait_seconds_bucket", kind="member", le="4194.304") == 3
    assert (total("workers"), total("slots"), total("queue_depth")) == (1, 3, 0)
    return job


def _queues_and_takeovers(fleet, service):
    """In a pool that the worker does not serve."""
    specs = [job_spec(), job_spec()]
    for spec in specs:
        fleet.store.jobs.submit(spec)
    assert scrape(service)("queue_depth", queue="jobs") == 2
    until(lambda: scrape(service)("queue_oldest_wait_seconds", queue="jobs") > 0)
    fleet.store.leases.release(fleet.store.leases.claim(keys.job_queue("test"), "leaving"))
    fleet.store.leases.claim(keys.job_queue("test"), "doomed")
    expire_leases(fleet)
    fleet.store.leases.reap()
    for spec in specs:
        service.http.post(f"/api/jobs/{spec.id}/cancel").raise_for_status()

    total = scrape(service)
    assert total("takeovers_total", kind="job") == total("handovers_total", kind="job") == 1
    assert total("queue_depth") == total("queue_oldest_wait_seconds") == 0
    assert total("jobs_total", status="cancelled") == 2


def _probes(fleet, service):
    with httpx2.Client(base_url=service.url, trust_env=False) as stranger:
        paths = ("/healthz", "/readyz", "/metrics", f"/{service.token}")
        assert [stranger.get(path).status_code for path in paths] == [200, 200, 401, 401]
        fleet.redis.kill()
        assert stranger.get("/healthz").status_code == 200
        unready = stranger.get("/readyz")
    assert unready.status_code == service.http.get("/metrics").status_code == 503
    assert "redis://" not in unready.text


def test_a_crash_is_one_line_without_its_secret():
    error = ValueError(f"bad key\n{KEY}")
    record = logging.makeLogRecord(
        {"msg": f"With {KEY}\x1b", "exc_info": (ValueError, error, None), "job": "j"}
    )
    line = _Json(lambda text: text.replace(KEY, "***"), {}).format(record)
    assert line.isprintable()
    assert KEY not in line
    assert json.loads(line).items() >= {"job": "j", "traceback": "ValueError: bad key\n***"}.items()
