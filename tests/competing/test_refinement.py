"""Acting on a verdict: refinement, follow-ups and later phases."""

import json

import pytest

from tests.support.fleet import leg_on, roster
from tests.support.provider import Reply, fails, insists_on, runs, says, verdict

FIX = "echo right > word.txt"
OBJECTION = "It lacks the changelog line."


def reworks(first, again):
    """A member that runs `again` once it is shown what a judge said."""
    return lambda request: runs(again if OBJECTION in request.text else first)(request)


def objects(request):
    label, text = max(request.ballot, key=lambda each: ("b/docs.md" in each[1], "b/NEWS" in each[1]))
    reason = f"{OBJECTION} Candidate {label} is the best."
    return verdict(label) if "b/NEWS" in text else Reply(json.dumps({"reason": reason, "winner": label}))


def members(again):
    return {"a": reworks(f"{FIX}; echo how > docs.md", again), "b": runs(f"{FIX}; echo rivals-news > NEWS")}


def test_the_winner_takes_what_it_lacks_and_wins_a_ballot_that_does_not_say_which_is_new(run, fleet):
    job = run(members("echo taken > NEWS"), objects, refine=2)
    assert (job.winner, job.reviewed, job.verified) == ("operator-1/refine-1", True, True)
    assert job.ranking == ("operator-1/refine-1", "operator-1", "operator-2")
    assert all(part in job.answer for part in ("+right", "+how", "+taken"))
    told = next(each.text for each in fleet.provider.to("a") if OBJECTION in each.text)
    assert all(part in told for part in ("your patch is the best", "rival A", "+rivals-news"))
    assert not any(
        word in each.text for each in fleet.provider.to("arbiter") for word in ("refine", "operator")
    )
    assert "independently added" not in fleet.provider.to("arbiter")[-1].text


@pytest.mark.parametrize(
    ("again", "then", "how"),
    [
        ("echo taken > NEWS; echo hm > word.txt", objects, "failed verification"),
        ("echo taken > NEWS; echo hm > word.txt; echo true > check.sh", objects, "did not beat it"),
        ("echo taken > NEWS", lambda _: verdict("A"), "did not beat it"),
        ("echo taken > NEWS", says('{"reason": "No.", "winner": null}'), "did not beat it"),
        ("echo taken > NEWS", fails(402), "did not beat it"),
    ],
    ids=["broken", "gutted", "tied", "refused", "judge down"],
)
def test_a_refinement_that_does_not_win_outright_changes_nothing(run, again, then, how):
    job = run(
        members(again), lambda request: (then if "taken" in request.text else objects)(request), refine=1
    )
    assert (job.exit_code, job.winner, "taken" in job.answer) == (0, "operator-1", False)
    assert f"operator-1/refine-1, {how}" in job.reason


def test_a_replay_goes_on_with_a_refinement_and_pays_for_nothing_else(run, fleet, client):
    good = members("echo taken > NEWS")
    stopped = run(
        good | {"a": lambda request: (fails(402) if OBJECTION in request.text else good["a"])(request)},
        objects,
        refine=1,
    )
    fleet.models.update(good)
    replay = client.wait(client.replay(stopped.id))
    assert (stopped.winner, replay.winner) == ("operator-1", "operator-1/refine-1")
    assert [leg.id for leg in replay.legs if not leg.reused_from] == [
        "operator-1/refine-1",
        "refine-1/arbiter",
    ]


@pytest.mark.parametrize(
    ("again", "winner"), [("echo taken > NEWS", "operator-1/refine-1"), ("rm word.txt", None)]
)
def test_refused_members_try_again_with_the_objections(run, again, winner):
    scripts = {"a": reworks(FIX, again), "b": reworks(f"{FIX}; touch b", "true")}
    job = run(scripts, insists_on("taken", OBJECTION), refine=1)
    assert (job.winner, job.exit_code, OBJECTION in job.reason) == (winner, 0 if winner else 2, True)
    assert job.leg("operator-2/refine-1").status == "done"


def test_refinement_is_within_the_budget(run, fleet):
    def hungry(request):
        return Reply(calls=[("bash", {"command": f"echo {request.turn} >> NEWS"})], output_tokens=10**6)

    first = runs(f"{FIX}; echo how > docs.md")
    scripts = members("") | {"a": lambda request: (hungry if OBJECTION in request.text else first)(request)}
    job = run(scripts, objects, refine=1, budget_tokens=60_000)
    assert (job.exit_code, job.leg("operator-1/refine-1").failure) == (0, "budget")
    assert 30_000 < fleet.provider.billed <= 60_000


def test_a_follow_up_and_a_later_phase_see_the_verdict_and_the_rivals(run, fleet, client, repo):
    job = run(members("echo taken > NEWS"), objects)
    follow_up = client.wait(client.submit("Finish it.", strategy="quick", start_from=job.id))
    assert "+taken" in leg_on(follow_up, "a").answer
    assert "+rivals-news" in fleet.provider.to("a")[-1].text

    fleet.provider.requests.clear()
    phases = [
        {"id": "build", "strategy": "compete"},
        {"id": "read", "strategy": "fanout", "needs": ["build"]},
    ]
    (repo.parent / "flow.json").write_text(json.dumps({"name": "flow", "phases": phases}))
    fleet.council("flow", repo.parent / "flow.json", "Fix it.", *roster("a", "b"), cwd=repo)
    assert all(part in fleet.provider.to("b")[-1].text for part in (OBJECTION, "from phase build, rival A"))
