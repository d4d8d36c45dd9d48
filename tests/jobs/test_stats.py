"""What each model is credited with."""

from datetime import timedelta

import pytest

from council.records.stats import Rate
from tests.support.fleet import ask, compete
from tests.support.provider import calls, fails, prefers, runs, says, turns

FIX = "echo right > word.txt"
CHECK = {"verify": "sh check.sh"}


@pytest.fixture
def fleet(fleet):
    """Without the jobs of earlier tests."""
    fleet.store.jobs.collect(timedelta(0))
    return fleet


def of(client, name):
    return next((each for each in client.stats().models if each.model == f"openai/{name}"), None)


def tally(client, name):
    """Entries, failures, passes and wins."""
    found = of(client, name)
    return found.entries, found.failed, found.passed.count if found.passed else None, found.won.count


def price(council_home, *names):
    tables = (f'[models."openai/{name}"]\nprice = {{input = 1000, output = 1000}}\n' for name in names)
    (council_home / "council.toml").write_text("".join(tables))


def test_wilson_intervals():
    for count, out_of, interval in [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (29, 29, (0.8830, 1))]:
        rate = Rate.of(count, out_of)
        assert (rate.low, rate.high) == pytest.approx(interval, abs=1e-4)


def test_twins_both_win_and_a_dry_run_is_nothing(council, fleet, client, council_home):
    price(council_home, "liked")
    liked = runs(f"{FIX}; touch notes.txt")
    fleet.models.update(liked=liked, twin=liked, plain=runs(FIX), idle=says("No."), steady=prefers("notes"))
    members = ("liked", "twin", "plain", "idle")
    job = client.wait(compete(client, *members, judge="steady", **CHECK))
    client.wait(compete(client, *members, judge="steady", dry_run=True, **CHECK))

    assert [tally(client, name) for name in members] == [(1, 0, 1, 1)] * 2 + [(1, 0, 1, 0), (1, 0, 0, 0)]
    assert of(client, "liked").cost_per_win_usd == pytest.approx(job.legs[0].usage.cost_usd)
    assert of(client, "twin").cost_per_win_usd is None
    judges = {each["model"]: each["consistent"] for each in council("stats", "--json").json["judges"]}
    assert (judges["openai/steady"]["count"], judges["openai/steady"]["out_of"]) == (1, 1)
    [row] = [line for line in council("stats").out.decode().splitlines() if "openai/twin" in line]
    assert " ".join(row.split()) == "openai/twin 1 0 100% (1/1) 100% (1/1) 21% to 100% unknown"


def test_a_replay_counts_reused_legs_once_and_its_verdict_stands(fleet, client, council_home):
    price(council_home, "pears")
    fleet.models.update(
        pears=says("pears"), down=fails(401), plums=says("figs"), arbiter=prefers("figs"), mute=says("Hm.")
    )
    job = client.wait(ask(client, "pears", "down"))
    assert tally(client, "pears") == (1, 0, None, 1)
    replay = client.wait(client.replay(job.id, model="openai/plums"))
    assert client.wait(client.replay(replay.id, judge="openai/mute")).status == "undecided"

    tallies = [tally(client, name) for name in ("pears", "down", "plums")]
    assert tallies == [(1, 0, None, 0), (1, 1, None, 0), (1, 0, None, 1)]
    assert of(client, "pears").cost_usd == pytest.approx(job.legs[0].usage.cost_usd)


def test_a_repair_is_part_of_its_entry_and_a_recovery_is_the_main_models(fleet, client, council_home):
    price(council_home, "mender")
    wrong, right = calls("bash", command="echo no > word.txt"), calls("bash", command=FIX)
    fleet.models.update(
        mender=turns(wrong, says("Done."), right, says("Mended.")),
        gone=fails(401),
        spare=runs(f"{FIX}; touch notes.txt"),
        arbiter=prefers("notes"),
    )
    job = client.wait(compete(client, "mender", "gone", main="openai/spare", params={"repair": 1}, **CHECK))

    tallies = [tally(client, name) for name in ("mender", "gone", "spare")]
    assert tallies == [(1, 0, 1, 0), (1, 1, 0, 0), (1, 0, 1, 1)]
    paid = [leg.usage.cost_usd for leg in job.legs if leg.id.startswith("operator-1")]
    assert (len(paid), of(client, "mender").cost_usd) == (2, pytest.approx(sum(paid)))


def test_a_cancelled_job_counts_for_nobody(fleet, client):
    fleet.models.update(stalled=says("...", breaks="stalls"))
    job_id = ask(client, "stalled", "stalled")
    next(event for event in client.events(job_id) if event.kind == "started" and event.leg)
    client.cancel(job_id)
    client.wait(job_id)
    assert of(client, "stalled") is None


def test_what_the_user_keeps_is_recorded_and_counted(council, fleet, client):
    wrong, right = calls("bash", command="echo no > word.txt"), calls("bash", command=FIX)
    fleet.models.update(mender=turns(wrong, says("Done."), right, says("Mended.")), plain=runs(FIX))
    fleet.models.update(liked=runs(f"{FIX}; touch notes.txt"), arbiter=prefers("notes"))
    job = client.wait(compete(client, "mender", "plain", "liked", params={"repair": 1}, **CHECK))

    def figures():
        stats = client.stats()
        rates = [stats.first_sufficed, *(of(client, name).sufficed for name in ("mender", "plain", "liked"))]
        fates = [(each.model, each.kept.count, each.overruled, each.undone) for each in stats.picks]
        return fates, [rate and rate.count for rate in rates]

    assert figures() == ([], [None] * 4)
    client.apply(job.id)
    client.apply(job.id)
    assert figures() == ([("openai/arbiter", 1, 0, 0)], [0, 0, 0, 1])
    council("apply", job.id, "--undo")
    assert figures() == ([("openai/arbiter", 0, 0, 1)], [None] * 4)
    shown = council("apply", job.id, "--leg", "operator-2", "--branch", "mine", "--json").json["choices"]
    assert figures() == ([("openai/arbiter", 0, 1, 0)], [1, 1, 1, 0])

    assert [(each["action"], each["leg"], each["overruled"]) for each in shown] == [
        ("applied", "operator-3", False),
        ("undone", "operator-3", False),
        ("branched", "operator-2", True),
    ]
    assert b"overrules" in council("show", job.id).out
    table = " ".join(council("stats").out.decode().split())
    assert "openai/arbiter 0% (0/1) 0% to 79% 1 0" in table
    assert "the first member 100% (1/1) 21% to 100%" in table


def test_taking_a_refused_patch_overrules_and_a_full_redis_fails_no_apply(council, fleet, client, repo):
    fleet.models.update(a=runs(FIX), b=runs(FIX), arbiter=says('{"reason": "No.", "winner": null}'))
    job = client.wait(compete(client, "a", "b"))
    fleet.store.connection.call("CONFIG", "SET", "maxmemory", 1)
    try:
        assert "not recorded" in council("apply", job.id, "--leg", "operator-2").err
    finally:
        fleet.store.connection.call("CONFIG", "SET", "maxmemory", 0)
    assert ((repo / "word.txt").read_text(), client.get(job.id).choices) == ("right\n", ())

    client.apply(job.id, leg="operator-2")
    assert [each.overruled for each in client.get(job.id).choices] == [True]


def test_lone_members_and_a_lists_reviewers_are_in_no_contest(fleet, client, repo):
    passes = says('{"verdict": "pass", "blockers": [], "notes": ""}')
    fleet.models.update(alone=runs(FIX), arbiter=prefers("right"), critic=passes)
    (repo / "tasks.md").write_text("- [ ] Fix\n  verify: sh check.sh\n")
    options = {"models": ["openai/alone"], "params": {"review": True}}
    solo = client.submit("Fix.", strategy="solo", judge="openai/arbiter", **options, **CHECK)
    listed = client.submit_tasks(judge="openai/critic", **options)
    assert [client.wait(job).reviewed for job in (solo, listed)] == [True, True]
    assert (client.stats().jobs, client.stats().models) == (0, ())
