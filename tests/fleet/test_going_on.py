"""A leg that stopped goes on from its last step, in its own job or in a replay."""

import re
from functools import partial
from threading import Event

import pytest

from council import CouncilError
from council.store import keys
from tests.support.fleet import ask, compete, leg_on, models
from tests.support.provider import Reply, after, calls, fails, in_order, prefers, runs, says, thinks, turns

FIX = "echo right > word.txt"
STEPS = [f"echo {number} >> log.txt" for number in range(4)]
WORK = runs(*STEPS, FIX)
WHOLE_LOG = "+0\n+1\n+2\n+3\n"


def until_turn(turn, then, script=WORK):
    return lambda request: (then if request.turn == turn else script)(request)


def solo(client, model="a", **options):
    options = {"strategy": "solo", "models": models(model), "verify": "sh check.sh"} | options
    return client.wait(client.submit("Fix the word.", **options))


def paid_turns(fleet, model):
    return [request.turn for request in fleet.provider.to(model) if request.billed]


def test_recovery_goes_on_with_the_conversation_and_the_patch(fleet, client):
    fleet.models.update(a=until_turn(2, fails(402)), main=WORK)
    job = solo(client, main="openai/main")
    assert (job.exit_code, WHOLE_LOG in job.answer, paid_turns(fleet, "main")) == (0, True, [2, 3, 4, 5])
    ids = [each for turn in fleet.provider.to("main")[0].turns for each in turn.ids]
    assert [bool(re.fullmatch(r"[a-z0-9]{9}", each)) for each in ids] == [True] * 4
    assert job.usage.spent == fleet.provider.billed


def test_a_step_stores_only_its_edit_and_the_running_leg_shows_the_whole_patch(fleet, client):
    looked = Event()
    work = runs("seq 20000 > long.txt", *STEPS, FIX)
    fleet.models["a"] = until_turn(5, after(looked, work), work)
    job_id = client.submit("Fix the word.", strategy="solo", models=models("a"))
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 6)
    [leg] = client.get(job_id).legs
    stored = partial(fleet.store.connection.call, "HGETALL", keys.leg(job_id, leg.id))
    deltas = [len(value) for name, value in stored().items() if name.startswith(b"delta:")]
    looked.set()
    assert WHOLE_LOG in leg.answer
    assert (len(deltas), max(deltas) < len(leg.answer) / 100) == (4, True)
    assert WHOLE_LOG in client.wait(job_id).answer
    assert not any(name.startswith(b"delta") for name in stored())


@pytest.mark.parametrize(
    ("script", "cap"),
    [(until_turn(3, fails(402)), {}), (WORK, {"max_steps": 3})],
    ids=["provider", "steps"],
)
def test_with_no_main_model_replay_goes_on_with_the_legs_own(fleet, client, repo, script, cap):
    fleet.models["a"] = script
    first = solo(client, **cap)
    assert f"`council replay {first.id}` goes on" in fleet.council("show", first.id, cwd=repo).out.decode()
    fleet.models["a"] = WORK
    second = client.wait(client.replay(first.id))
    assert (second.exit_code, WHOLE_LOG in second.answer, second.legs[0].resumed_from) == (0, True, first.id)
    assert paid_turns(fleet, "a") == [0, 1, 2, 3, 4, 5]
    assert first.usage.spent + second.usage.spent == fleet.provider.billed
    assert client.get(first.id) == first


def test_work_survives_a_cancel_and_a_replay_that_never_got_a_reply(fleet, client):
    release = Event()
    fleet.models.update(a=until_turn(2, after(release, WORK)), down=fails(401), main=WORK)
    job_id = client.submit("Fix the word.", strategy="solo", models=models("a"), verify="sh check.sh")
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 3)
    client.cancel(job_id)
    cancelled = client.wait(job_id)
    assert (cancelled.tokens, cancelled.usage.unconfirmed > 32_000) == (fleet.provider.billed, True)
    release.set()
    failed = client.wait(client.replay(job_id, model="openai/down"))
    last = client.wait(client.replay(failed.id, model="openai/main"))
    assert (WHOLE_LOG in last.answer, paid_turns(fleet, "main")) == (True, [2, 3, 4, 5])


@pytest.mark.parametrize(
    ("fault", "fresh"), [(fails(402), True), (says(""), False)], ids=["asked", "its own fault"]
)
def test_a_leg_starts_again_if_asked_or_at_fault(fleet, client, fault, fresh):
    fleet.models.update(a=turns(calls("bash", command="touch litter"), fault), main=WORK)
    second = client.wait(client.replay(solo(client).id, model="openai/main", fresh=fresh))
    assert ("litter" in second.answer, paid_turns(fleet, "main")[0]) == (False, 0)


def test_a_member_that_was_hurried_is_no_plain_success_and_can_finish(fleet, client):
    def obeys(request):
        if "Wrap up" in request.turns[-1].text:
            return Reply("I stopped.")
        return (runs(*["ls"] * 6, "touch rest") if "renewed" in request.text else WORK)(request)

    fleet.models["a"] = obeys
    first = solo(client, verify="true", max_steps=6)
    assert (first.exit_code, first.legs[0].cut_short, "cut short" in first.reason) == (2, "steps", True)
    assert any("almost out of steps" in warning for warning in first.warnings)
    second = client.wait(client.replay(first.id))
    assert (second.exit_code, [file.path for file in second.patch.files]) == (0, ["log.txt", "rest"])


def test_an_unfinished_patch_that_nobody_reviewed_is_handed_to_a_person(fleet, client):
    fleet.models["a"] = turns(calls("bash", command=FIX), fails(402))
    job = solo(client)
    assert (job.exit_code, job.verified, "+right" in job.answer, "replay" in job.reason) == (
        2,
        True,
        True,
        True,
    )


def test_a_long_conversation_is_shortened_until_another_model_can_be_afforded(fleet, client):
    long = runs(*["seq 3000"] * 12, FIX)
    fleet.provider.caches = True
    fleet.models.update(a=until_turn(12, fails(402), long), main=long)
    job = solo(client, main="openai/main", budget_tokens=150_000)
    assert (job.exit_code, paid_turns(fleet, "main")) == (0, [12, 13])
    assert "Old output removed" in fleet.provider.to("main")[0].said_by("tool")[0]
    assert "Old output removed" not in str(fleet.store.legs.transcript(job.id, job.winner, 1))


def test_an_arbiter_does_not_read_again_the_order_that_it_had_read(fleet, client):
    judge = in_order(prefers("b.txt"), fails(402))
    fleet.models.update(a=runs(FIX), b=runs(f"{FIX}; touch b.txt"), arbiter=judge, main=prefers("b.txt"))
    job = client.wait(compete(client, "a", "b", verify="sh check.sh", main="openai/main"))
    assert (job.winner, job.reviewed, len(fleet.provider.to("main"))) == (leg_on(job, "b").id, True, 1)


def test_an_outage_is_shown_and_then_handed_to_the_main_model(fleet, client):
    fleet.models.update(a=until_turn(2, fails(529, "Overloaded")), main=WORK)
    job = solo(client, main="openai/main")
    assert any(event.kind == "delayed" and "Overloaded" in event.text for event in client.events(job.id))
    assert (job.exit_code, paid_turns(fleet, "main")) == (0, [2, 3, 4, 5])


def test_after_a_cut_off_the_same_request_is_sent_with_a_higher_cap(fleet, client):
    fleet.models.update(
        a=thinks(40_000, runs(FIX)), b=runs(f"{FIX}; touch b"), arbiter=thinks(20_000, prefers("b/b"))
    )
    job = client.wait(compete(client, "a", "b", verify="sh check.sh"))
    asked = [(request.turn, request.output_cap) for request in fleet.provider.to("a")]
    assert (asked, job.decided_by) == ([(0, 32_000), (0, 64_000), (1, 64_000)], "judge")
    assert len(fleet.provider.to("arbiter")) == 2


def test_a_judge_may_think_for_most_of_what_is_left(fleet, client):
    fleet.models.update(a=says("apples"), b=says("pears"), arbiter=thinks(20_000, prefers("pears")))
    job = client.wait(ask(client, "a", "b", budget_tokens=60_000))
    assert (job.answer, len(fleet.provider.to("arbiter"))) == ("pears", 2)


def test_the_client_can_give_a_replay_a_new_budget(fleet, client):
    fleet.models["a"] = runs(FIX)
    starved = solo(client, budget_tokens=300)
    with pytest.raises(CouncilError, match="unknown option 'verify'"):
        client.replay(starved.id, verify="true")
    job = client.wait(client.replay(starved.id, budget_tokens=50_000))
    assert (starved.legs[0].limit, job.limits.budget_tokens, job.exit_code) == ("spending", 50_000, 0)


def test_a_replay_leaves_the_leg_that_the_stopped_one_built_on(fleet, client):
    fleet.models.update(low=runs(*["touch tried"] * 9), high=until_turn(2, fails(402)))
    options = {"strategy": "ladder", "models": models("low", "high"), "verify": "sh check.sh", "max_steps": 4}
    first = client.wait(client.submit("Fix the word.", **options))
    assert [leg.built_on for leg in first.legs] == [True, False]
    fleet.models["high"] = runs(*STEPS[:2], FIX)
    assert client.wait(client.replay(first.id)).exit_code == 0
    assert (paid_turns(fleet, "low"), paid_turns(fleet, "high")) == ([0, 1, 2, 3], [0, 1, 2, 3])


def test_a_replay_of_an_interrupted_replay_keeps_the_legs_that_it_never_reached(fleet, client):
    release = Event()
    fleet.models.update(dict.fromkeys("ab", until_turn(2, fails(402))), arbiter=prefers("right"))
    first = client.wait(compete(client, "a", "b", verify="sh check.sh", max_concurrency=1))
    fleet.models["a"] = after(release, fails(402))
    second = client.replay(first.id)
    fleet.provider.wait_for(lambda: len(fleet.provider.to("a")) == 4)
    client.cancel(second)
    assert len(client.wait(second).legs) == 1
    release.set()
    fleet.models.update(a=WORK, b=WORK)
    assert client.wait(client.replay(second)).exit_code == 0
    assert paid_turns(fleet, "a") == paid_turns(fleet, "b") == [0, 1, 2, 3, 4, 5]


def test_an_overflow_is_not_the_members_fault(fleet, client):
    fleet.models.update(
        a=until_turn(2, fails(400, "This model's maximum context length is 8192 tokens")), main=WORK
    )
    client.wait(client.replay(solo(client).id, model="openai/main"))
    assert paid_turns(fleet, "main") == [2, 3, 4, 5]


@pytest.mark.parametrize(
    "reply",
    [{"cached_tokens": 100}, {"output_tokens": 12_000}],
    ids=["a cache that holds little", "long thoughts"],
)
def test_a_member_is_warned_in_time_and_no_sooner(fleet, client, reply):
    def works(request):
        if "Wrap up" in request.turns[-1].text:
            return Reply("So far, pears.")
        return Reply(calls=[("bash", {"command": "seq 900"})], **reply)

    fleet.models["a"] = works
    job = solo(client, budget_tokens=100_000)
    assert (job.legs[0].failure, job.legs[0].cut_short) == (None, "tokens")
    assert job.tokens > 60_000
