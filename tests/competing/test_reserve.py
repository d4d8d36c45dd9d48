"""`start`, and the presets."""

import pytest

from council import CouncilError
from tests.support.fleet import models, roster
from tests.support.provider import fails, insists_on, prefers, runs, says
from tests.support.repos import commit

FIX = "echo right > word.txt"
LAST = runs(f"{FIX}; echo last > last.txt")


@pytest.mark.parametrize(
    ("second", "arbiter", "reserve_runs", "exit_code"),
    [
        (runs(FIX), prefers("right"), False, 0),
        (runs(f"{FIX}; echo why > NOTES.md"), prefers("why"), False, 0),
        (runs(FIX), says("Unreadable."), False, 2),
        (runs(f"{FIX}; echo more >> word.txt"), prefers("last"), True, 0),
        (fails(401), prefers("last"), True, 0),
        (runs(FIX), insists_on("last"), True, 0),
        (runs(FIX), insists_on("nobody"), True, 2),
    ],
    ids=["same", "same source", "no verdict", "differ", "one fails", "refused", "all refused"],
)
def test_the_reserve_runs_only_if_it_could_help(run, fleet, second, arbiter, reserve_runs, exit_code):
    job = run({"a": runs(FIX), "b": second, "c": LAST}, arbiter, start=2)
    assert (bool(fleet.provider.to("c")), job.exit_code) == (reserve_runs, exit_code)
    assert (job.winner == "operator-3") == (reserve_runs and not exit_code)


def test_the_presets_are_one_dial(fleet, repo):
    fleet.models.update(a=runs(FIX), b=runs(FIX), c=LAST, arbiter=prefers("right"))
    line = ["compete", "Fix it.", *roster("a", "b", "c"), "--verify", "sh check.sh", "--json", "--preset"]
    quick = fleet.council(*line, "quick", cwd=repo).json
    assert "Held in reserve, and not run: operator-3." in quick["reason"]
    assert "bash" not in fleet.provider.to("arbiter")[0].tools
    legs = {leg["id"].rpartition("/")[2] for leg in fleet.council(*line, "thorough", cwd=repo).json["legs"]}
    assert legs >= {"operator-3", "tester", "refine-1"}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"strategy": "thorough", "verify": None, "repair": 0}, "^A tester's tests .* Add --verify"),
        ({"first_pass": True, "refine": 1}, "cannot go with"),
        ({"start": 0}, "start"),
    ],
)
def test_what_cannot_work_is_refused(run, fleet, options, said):
    with pytest.raises(CouncilError, match=said):
        run({"a": runs(FIX), "b": runs(FIX)}, prefers("right"), **options)


def test_another_judge_sees_the_reserve_that_won(run, fleet, client):
    job = run(
        {"a": runs(FIX), "b": runs(FIX), "c": runs(f"{FIX}; echo last > z")}, insists_on("last"), start=2
    )
    assert job.winner == "operator-3"
    fleet.models["other"] = prefers("last")
    replay = client.wait(client.replay(job.id, judge="openai/other"))
    assert replay.winner == "operator-3", replay.reason


def test_thorough_keeps_the_teams_own_tester(fleet, client, repo):
    commit(repo, {"teams.yaml": "mine: [operator, operator, tester]\n"})
    fleet.models.update(a=runs(FIX), b=runs(FIX), t=runs("true"), arbiter=prefers("right"))
    options = {"team": "mine", "models": models("a", "b", "t"), "judge": "openai/arbiter"}
    job = client.wait(client.submit("Fix it.", strategy="thorough", verify="sh check.sh", **options))
    assert [leg.attempts[0].model for leg in job.legs if "tester" in leg.id] == ["openai/t"]
