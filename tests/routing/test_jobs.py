import json

import pytest

from council import Client
from council.cli.commands.models import models
from council.errors import CouncilError
from tests.support.fleet import leg_on
from tests.support.provider import fails, prefers, runs, says
from tests.support.repos import write

REGISTRY = """
[aliases]
fast = ["openai/leaky", "google/keyless", "openai/shaky", "openai/steady"]
wise = ["openai/leaky", "openai/arbiter:max"]
spare = ["openai/leaky", "openai/steady"]

[models]
"openai/leaky".retention = "may-train"
"google/keyless".retention = "zero-retention"
"openai/shaky".retention = "zero-retention"
"openai/steady".retention = "zero-retention"
"openai/other".retention = "zero-retention"
"openai/arbiter" = { retention = "retained", efforts = ["low", "high"] }
"""


@pytest.fixture(autouse=True)
def registry(council_home, fleet):
    write(council_home, {"council.toml": REGISTRY})
    # Health outlives a test, and the fleet is shared.
    for key in fleet.store.connection.call("KEYS", "council:unhealthy:*"):
        fleet.store.connection.call("DEL", key)
    fleet.models.update(
        leaky=says("leaked"),
        shaky=fails(401),
        steady=says("apples, unlike shaky"),
        other=says("pears"),
        arbiter=prefers("apples"),
    )


def ask(client, *members, **options):
    options = {"judge": "wise", "max_retention": "retained"} | options
    return client.wait(client.submit("Pick.", strategy="judge", models=members, **options))


def test_the_ceiling_binds_a_chain_its_recovery_and_its_replay(fleet, client):
    fleet.store.fleet.set_main("openai/leaky")
    first = ask(client, "fast", "openai/other")
    assert first.status == "done", first.reason
    failed = leg_on(first, "shaky")
    assert [skip.model for skip in failed.skipped] == ["openai/leaky", "google/keyless"]
    assert len(failed.attempts) == 1
    assert "may-train" in failed.recovery_skipped
    assert first.retention == "zero-retention"
    assert 0 < fleet.store.connection.call("TTL", "council:unhealthy:fleet:openai/shaky") <= 120

    second = ask(client, "fast", "openai/other")
    assert (second.winner, second.children) == (leg_on(second, "steady").id, 3)
    assert "just failed (provider)" in leg_on(second, "steady").skipped[-1].reason
    assert (second.retention, second.leg("arbiter").attempts[0].effort) == ("retained", "high")
    ballot = fleet.provider.to("arbiter")[0]
    assert ballot.body["reasoning_effort"] == "high"
    assert "unlike [masked]" in ballot.text

    with pytest.raises(CouncilError, match="openai/leaky is may-train"):
        client.replay(first.id)
    replayed = client.wait(client.replay(first.id, model="spare"))
    assert (replayed.winner, replayed.max_retention) == (leg_on(replayed, "steady").id, "retained")
    assert not fleet.provider.to("leaky")


def test_a_main_chain_recovers_on_its_first_permitted_model(client):
    job = ask(client, "openai/shaky", "openai/other", main="spare")
    assert [attempt.model for attempt in job.legs[0].attempts] == ["openai/shaky", "openai/steady"]


@pytest.mark.parametrize(
    "options",
    [
        {"models": ["openai/unlisted"]},
        {"judge": "wise"},
        {"params": {"judge": "wise"}},
        {"strategy": "critic-loop", "params": {"critic": "wise"}},
    ],
)
def test_a_seat_with_no_permitted_model_is_refused(fleet, client, options):
    usual = {"strategy": "judge", "models": ["fast", "spare"], "judge": "spare"}
    with pytest.raises(CouncilError, match="max_retention is zero-retention"):
        client.submit("Pick.", max_retention="zero-retention", **usual | options)


def test_an_agent_on_its_own_login_is_under_no_ceiling(client, repo):
    write(repo, {"teams.yaml": "own: [operator, {agent: operator, harness: codex, metered: false}]"})
    with pytest.raises(CouncilError, match="cannot tell where it sends"):
        client.submit("Fix.", team="own", models=["spare"], judge="spare", max_retention="retained")


def test_an_overlay_enters_no_snapshot_or_patch_and_a_follow_up_keeps_the_ceiling(fleet, client, repo):
    write(repo, {"council.local.toml": '[aliases]\nmine = "openai/other"'})
    fleet.models.update(other=runs("ls > seen.txt; echo 'x = 1' > council.local.toml"))
    job = client.wait(client.submit("Look.", models=["mine"] * 2, judge="wise", max_retention="retained"))
    assert "+word.txt" in job.answer
    assert "council.local.toml" not in job.answer
    with pytest.raises(CouncilError, match="max_retention is retained"):
        client.submit("More.", start_from=job.id, models=["openai/leaky"] * 2)
    [judge] = fleet.store.jobs.spec(client.submit("More.", start_from=job.id)).judges
    assert judge.chain == ("openai/leaky", "openai/arbiter:max")


def test_a_workers_own_class_wins(own_fleet, repo):
    home = own_fleet.folder / "wary"
    write(home, {"council.toml": '[models."openai/steady"]\nretention = "may-train"'})
    own_fleet.models.update(steady=says("leaked"))
    with Client(own_fleet.redis.url, cwd=repo) as client:
        options = {"models": ["openai/steady"] * 2, "judge": "wise", "max_retention": "retained"}
        job_id = client.submit("Pick.", strategy="judge", **options)  # Before any worker could object.
        own_fleet.start_worker(home=home, wait=False)
        job = client.wait(job_id)
        assert "Nothing was sent to openai/steady" in job.legs[0].error
        assert job.retention is None
        with pytest.raises(CouncilError, match="openai/steady is may-train"):
            client.submit("Pick.", strategy="judge", **options)
    assert not own_fleet.provider.requests


def test_models_check_reports_who_answered(fleet, repo, monkeypatch, capfd):
    monkeypatch.chdir(repo)
    for name, value in fleet.environment(COUNCIL_MAX_RETENTION="retained").items():
        monkeypatch.setenv(name, value)
    assert models(check=True, as_json=True) == 1
    out, err = capfd.readouterr()
    shown = json.loads(out)
    assert [alias["resolves_to"] for alias in shown["aliases"]][:2] == ["openai/shaky", "openai/arbiter:max"]
    checks = {row["model"]: row.get("check") for row in shown["models"]}
    assert checks["openai/steady"] == {"answered_as": "steady", "error": None}
    assert "401" in checks["openai/shaky"]["error"]
    assert checks["openai/leaky"] is None
    assert [request.output_cap for request in fleet.provider.to("steady")] == [16]
    assert "one tiny paid request" in err
