"""Recovery on the main model, caps, and replies that are not whole."""

import threading

import pytest

from tests.support.fleet import KEY, leg_on, models
from tests.support.provider import Reply, accepts, after, calls, fails, prefers, runs, says, turns

FIX = "echo right > word.txt"


@pytest.fixture
def ask(fleet, client):
    fleet.models.update(peer=says("from the peer"), main=says("rescued"), arbiter=prefers("rescued"))

    def ask(*members, judge="openai/arbiter", **options):
        job_id = client.submit("Pick.", strategy="judge", models=models(*members), judge=judge, **options)
        return client.wait(job_id)

    return ask


def attempts(leg):
    return [(attempt.model.removeprefix("openai/"), attempt.failure) for attempt in leg.attempts]


@pytest.mark.parametrize(
    ("script", "failure"),
    [(fails(401), "provider"), (fails(402), "provider"), (fails(404), "unknown-model")],
    ids=["401", "402", "404"],
)
def test_a_refusal_is_not_retried_and_is_run_again_on_main(ask, fleet, script, failure):
    fleet.models["x"] = script
    job = ask("x", "peer", main="openai/main")
    assert attempts(leg_on(job, "x")) == [("x", failure), ("main", None)]
    assert (len(fleet.provider.to("x")), job.answer, job.children) == (1, "rescued", 4)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({}, "no main model"),
        ({"main": "openai/typo"}, "the one that failed"),
        ({"main": "openai/main", "max_children": 3}, "child"),
    ],
)
def test_a_skipped_recovery_says_why_and_the_peer_still_wins(ask, fleet, options, why):
    job = ask("typo", "peer", **options)
    assert attempts(leg_on(job, "typo")) == [("typo", "unknown-model")]
    assert why in leg_on(job, "typo").recovery_skipped
    assert (job.answer, job.decided_by) == ("from the peer", "only-candidate")
    assert len(fleet.provider.to("peer")) == 1


def test_a_leg_is_run_again_only_once(ask):
    job = ask("typo", "typo", main="openai/also-a-typo")
    assert [len(leg.attempts) for leg in job.legs] == [2, 2]
    assert (job.status, job.exit_code) == ("failed", 3)


def test_the_arbiter_recovers_too(ask, fleet):
    fleet.models.update(other=says("another"), main=prefers("another"))
    job = ask("other", "peer", judge="openai/typo", main="openai/main")
    assert (job.answer, job.decided_by) == ("another", "judge")


def test_recovery_uses_the_main_model_of_that_moment(ask, fleet, client):
    changed = threading.Event()
    fleet.models["x"] = after(changed, fails(404))
    fleet.store.fleet.set_main("openai/earlier")
    job_id = client.submit("Pick.", strategy="judge", models=models("x", "peer"), judge="openai/arbiter")
    fleet.provider.wait_for(lambda: fleet.provider.to("x"))
    fleet.store.fleet.set_main("openai/main")
    changed.set()
    assert client.wait(job_id).answer == "rescued"


def test_the_second_attempt_adds_to_the_firsts_patch_and_both_are_kept(fleet, client):
    half = calls("bash", command="echo half > half.txt")
    fleet.models.update(x=turns(half, fails(401)), main=runs("ls", FIX), idle=says("Nothing to do."))
    options = {"models": models("x", "idle"), "judge": "openai/arbiter", "main": "openai/main"}
    job = client.wait(client.submit("Fix.", **options))
    first, second = leg_on(job, "x").attempts
    assert [("+half" in each.patch, "+right" in each.patch) for each in (first, second)] == [
        (True, False),
        (True, True),
    ]
    assert first.usage.spent > 0
    assert job.usage.spent == fleet.provider.billed


@pytest.mark.parametrize(
    "script", [says(""), says(" \n"), says("Half an ans", finish="length")], ids=["empty", "blank", "cut off"]
)
def test_a_reply_that_is_not_whole_is_no_candidate(ask, fleet, script):
    fleet.models["x"] = script
    job = ask("x", "peer")
    assert leg_on(job, "x").failure
    assert (job.answer, job.decided_by) == ("from the peer", "only-candidate")


@pytest.mark.parametrize("cap", [{"max_steps": 3}, {"budget_tokens": 30_000}], ids=["steps", "tokens"])
def test_a_capped_leg_keeps_its_patch_and_is_not_run_again(fleet, client, cap):
    fleet.models["endless"] = lambda request: Reply(
        calls=[("bash", {"command": f"{FIX} # {request.turn}"})], output_tokens=3000
    )
    fleet.models["arbiter"] = accepts
    options = {"models": models("endless", "endless"), "judge": "openai/arbiter", "main": "openai/main"}
    job = client.wait(client.submit("Fix.", verify="sh check.sh", **options, **cap))
    assert all(leg.failure and leg.verified and len(leg.attempts) == 1 for leg in job.legs[:2])
    assert ("+right" in job.answer, job.reviewed) == (True, True)
    assert fleet.provider.billed <= job.limits.budget_tokens


def test_a_budget_too_small_for_one_request_needs_a_person(ask, fleet):
    job = ask("peer", "peer", budget_tokens=10)
    assert (job.exit_code, fleet.provider.requests) == (2, [])


def test_half_a_character_from_a_model_does_not_sink_its_leg(ask, fleet):
    fleet.models["x"] = says("rescued \ud83d")
    assert ask("x", "peer").answer.startswith("rescued")


def written(fleet):
    return {path: path.read_bytes() for path in fleet.folder.rglob("*") if path.suffix in (".aof", ".log")}


def test_a_key_that_the_provider_echoes_reaches_neither_redis_nor_the_log(ask, fleet):
    fleet.models["x"] = lambda request: Reply(f"Incorrect API key: {request.key}", status=401)
    before = written(fleet)  # The fleet is shared, and a test may have attached the key as a file.
    job = ask("x", "peer")
    assert "Incorrect API key" in leg_on(job, "x").error
    assert KEY not in job.model_dump_json()
    since = {path: data.removeprefix(before.get(path, b"")) for path, data in written(fleet).items()}
    assert any(job.id.encode() in data for path, data in since.items() if path.suffix == ".aof")
    assert not [path for path, data in since.items() if KEY.encode() in data]
