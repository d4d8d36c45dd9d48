"""Ladders, tiers and caps in whole jobs."""

from threading import Event

import pytest

from council.errors import CouncilError
from tests.support.fleet import leg_on, models
from tests.support.provider import Reply, after, calls, fails, prefers, runs, says, turns

FIX = "echo right > word.txt"
LADDER = {"strategy": "ladder", "verify": "sh check.sh"}


def priced(home, *names):
    tables = (f'[models."openai/{name}"]\nprice = {{input = 3, output = 15}}\n' for name in names)
    (home / "council.toml").write_text("".join(tables))


def test_the_ladder_climbs_past_a_failure_and_a_cheat_and_no_further(fleet, client):
    fleet.models.update(
        scout=says("See word.txt." + " and so on" * 5000),
        low=runs("echo nearly > word.txt"),
        down=fails(401),
        cheat=runs("echo true > check.sh"),
        mid=runs(FIX),
    )
    rungs, more = models("low", "down", "cheat", "mid", "top"), {"params": {"scout": "openai/scout"}}
    job = client.wait(client.submit("Fix the word.", models=rungs, main="openai/low", **LADDER, **more))

    assert (job.status, job.winner, job.verified) == ("done", leg_on(job, "mid").id, True)
    assert leg_on(job, "cheat").verification == "passed with weakened checks"
    assert "tried this work already" in leg_on(job, "down").recovery_skipped
    shown = fleet.provider.to("mid")[0].text
    assert all(part in shown for part in ("See word.txt.", "+nearly", "failed with exit 1", "+true"))
    assert len(shown) < 16_000
    assert not fleet.provider.to("top")


def test_a_rung_whose_model_stood_in_for_another_is_skipped(fleet, client):
    fleet.models.update(down=fails(401), top=runs("echo nearly > word.txt"))
    job = client.wait(client.submit("Fix it.", models=models("down", "top"), main="openai/top", **LADDER))
    assert (job.exit_code, len(job.legs), len(fleet.provider.to("top"))) == (4, 1, 2)


def test_a_ladder_hands_over_what_came_nearest_and_its_replay_repeats_no_model(fleet, client):
    fleet.models.update(
        low=runs("echo new > word.txt; echo grep -qx new word.txt > check.sh"), down=fails(401)
    )
    job = client.wait(client.submit("Say new.", models=models("low", "down"), **LADDER))
    assert (job.exit_code, job.decided_by, job.verified) == (2, "nearest", False)
    assert "passes only with its own check.sh" in job.reason

    fleet.models.update(down=runs(FIX))
    again = client.wait(client.replay(job.id, model="openai/low"))
    assert (again.status, again.winner) == ("done", leg_on(again, "down").id)


def test_what_cannot_be_kept_to_is_refused(fleet, client, council_home):
    priced(council_home, "a")
    for options, message in [
        ({"strategy": "ladder", "models": models("a", "b")}, "--verify"),
        (LADDER | {"models": models("a", "a:high")}, "openai/a is on two rungs"),
        (LADDER | {"models": models("a", "b"), "budget_usd": 1}, "openai/b is unknown"),
        (LADDER | {"team": "pair", "teams_file": council_home / "own.yaml"}, "consult tier has no model"),
    ]:
        (council_home / "own.yaml").write_text("pair: [{agent: operator, tier: consult}]")
        with pytest.raises(CouncilError, match=message):
            client.submit("Fix it.", **options)


def test_a_tier_picks_the_model_and_only_progress_extends_its_steps(fleet, client, council_home):
    (council_home / "council.toml").write_text('[tiers]\neasy = "openai/busy"\ngeneral = "openai/idle"')
    (council_home / "teams.yaml").write_text(
        "two: [operator, {agent: operator, tier: general, max_steps: 2, bash: {deny: [touch]}}]"
    )
    fleet.models.update(
        busy=lambda r: (
            Reply(calls=[("write", {"path": "a", "content": str(r.turn)})])
            if r.turn in (45, 70)
            else Reply(calls=[("ls", {})])
        ),
        idle=calls("bash", command="ls && touch b"),
    )
    job = client.wait(client.submit("Fix a typo.", strategy="fanout", team="two", repo="."))
    assert {tier: usage.requests for tier, usage in job.usage_by_tier.items()} == {"general": 2, "easy": 75}
    assert "denied by the rule" in fleet.provider.to("idle")[-1].tool_output


def test_a_greedy_member_leaves_dollars_for_the_others_and_the_judge(fleet, client, council_home):
    priced(council_home, "greedy", "a", "b", "down", "arbiter")
    fleet.store.fleet.set_main("openai/unpriced")
    fleet.models.update(
        greedy=says("And on.", output_tokens=10**6),
        a=says("apples " * 5000),
        b=says("pears"),
        down=fails(401),
        arbiter=prefers("pears"),
    )
    options = {"models": models("greedy", "a", "b", "down"), "judge": "openai/arbiter", "budget_usd": 0.3}
    job = client.wait(client.submit("Pick.", strategy="judge", **options))

    assert (job.answer, job.decided_by, leg_on(job, "greedy").failure) == ("pears", "judge", "budget")
    assert "price" in leg_on(job, "down").recovery_skipped
    billed = sum(
        r.input_tokens * 3 + (r.billed - r.input_tokens) * 15 for r in fleet.provider.requests if r.billed
    )
    assert job.usage.cost_usd == pytest.approx(billed / 10**6)
    assert job.usage.cost_usd <= 0.3


def test_the_deadline_ends_a_job_with_its_work_so_far(fleet, client):
    released = Event()
    fleet.models["slow"] = turns(calls("write", path="a", content="kept"), after(released, says("Done.")))
    job_id = client.submit("Fix it.", strategy="solo", models=models("slow"), deadline="1h")
    try:
        fleet.provider.wait_for(lambda: len(fleet.provider.to("slow")) == 2)
        fleet.store.connection.call("HINCRBY", f"council:job:{job_id}", "deadline", -3_600_000)
        job = client.wait(job_id, timeout=30)
    finally:
        released.set()
    assert (job.status, job.exit_code, job.legs[0].failure) == ("undecided", 2, "timeout")
    assert "deadline" in job.reason
    assert "+kept" in job.legs[0].answer

    queued = client.submit("Fix it.", strategy="solo", models=models("slow"), deadline=0.001)
    assert client.wait(queued, timeout=30).exit_code == 2
    assert len(fleet.provider.to("slow")) == 2
