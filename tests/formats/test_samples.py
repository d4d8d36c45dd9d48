"""Users keep their jobs across upgrades, so every release must open what every earlier one stored."""

import json
from datetime import timedelta

import pytest

from council import Client
from council.records.base import FORMAT
from tests.formats.samples import FOLDER, connect, load
from tests.support.fleet import leg_on
from tests.support.provider import prefers, runs


def assert_holds(now, then, where="job"):
    """A later release may add fields, but not drop or change one."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert name in now, f"{where}.{name} is gone"
            assert_holds(now[name], value, f"{where}.{name}")
    elif isinstance(then, list):
        for place, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}[{place}]")
    else:
        assert now == then, where


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_job_is_shown_replayed_applied_and_collected(number, own_fleet, repo):
    sample = json.loads((FOLDER / f"format-{number}.json").read_text())
    job_id = sample["shown"]["id"]
    own_fleet.models.update(spare=runs("echo right > word.txt; echo x > spare.txt"), arbiter=prefers("spare"))
    with connect(own_fleet) as redis, Client(own_fleet.redis.url, cwd=repo) as client:
        load(redis, sample["keys"])
        own_fleet.start_worker()

        assert_holds(own_fleet.council("show", job_id, "--json", cwd=repo).json, sample["shown"])
        old = client.get(job_id)
        transcript = own_fleet.council("show", job_id, "--leg", old.winner, "--transcript", cwd=repo)
        assert b"why.txt" in transcript.out
        assert list(client.events(job_id))[-1].kind == "ended"
        assert sorted(client.apply(job_id, repo=repo)) == ["why.txt", "word.txt"]

        # The sample's checkout is not on this machine, so the tree can only come from its stored snapshot.
        replay = client.wait(client.replay(job_id, model="openai/spare"))
        assert (replay.winner, replay.verified) == (leg_on(old, "broken").id, True)
        assert [replay.leg(leg_on(old, name).id).reused_from for name in ("brief", "wordy")] == [job_id] * 2
        assert {request.model for request in own_fleet.provider.requests} == {"spare", "arbiter"}

        redis.hset(f"council:job:{job_id}", "ended", 1)  # This machine's clock may be behind the sample's.
        assert sorted(own_fleet.store.jobs.collect(timedelta(0))) == sorted([job_id, replay.id])
        assert redis.keys("council:job*") + redis.keys("council:blob*") == []


def test_a_list_that_format_1_decided_otherwise_replays_without_paying_again(own_fleet, repo):
    """Its ladder climbed past a rung that updated a test, which today would win."""
    sample = json.loads((FOLDER / "format-1-tasks.json").read_text())
    own_fleet.models.update(spare=runs("touch third"))
    with connect(own_fleet) as redis, Client(own_fleet.redis.url, cwd=repo) as client:
        load(redis, sample["keys"])
        own_fleet.start_worker()
        replay = client.wait(client.replay(sample["id"], model="openai/spare"))
    assert (replay.exit_code, replay.tasks[0].leg) == (0, "reword/round-1/operator-2"), replay.reason
    assert {("Third" in each.text, each.model) for each in own_fleet.provider.requests} == {(True, "spare")}
