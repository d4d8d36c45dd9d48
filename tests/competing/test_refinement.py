"""Acting on a verdict: refinement, follow-ups and later phases."""

import json

import pytest

from tests.support.fleet import compete as submit
from tests.support.fleet import leg_on, roster
from tests.support.provider import Reply, fails, insists_on, prefers, runs, says, verdict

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


def test_replay_with_another_judge_does_not_pay_a_member_again(run, fleet, client):
    job = run(members("echo taken > NEWS"), objects, refine=1)
    assert job.winner == "operator-1/refine-1"
    paid = len(fleet.provider.to("a"))

    def other(request):
        said = json.loads(objects(request).text)
        return Reply(json.dumps(said | {"reason": said["reason"] + " In other words."}))

    fleet.models["other"] = other
    replay = client.wait(client.replay(job.id, judge="openai/other"))
    assert replay.exit_code == 0
    assert len(fleet.provider.to("a")) == paid


def test_members_who_saw_each_others_patches_are_not_called_independent(run, fleet):
    again = "rm -f b; echo taken > NEWS"
    scripts = {"a": reworks(FIX, again), "b": reworks(f"{FIX}; touch b", again)}
    run(scripts, insists_on("taken", OBJECTION), refine=1)
    assert "exactly this, independently" not in fleet.provider.to("arbiter")[-1].text


def test_a_cancel_during_refinement_keeps_the_judged_winner(fleet, client):
    fleet.models.update(members("sleep 300"), arbiter=objects)
    job_id = submit(client, "a", "b", verify="sh check.sh", params={"refine": 1})
    fleet.provider.wait_for(lambda: any(OBJECTION in each.text for each in fleet.provider.to("a")))
    client.cancel(job_id)
    assert client.wait(job_id).winner == "operator-1"


def test_refine_takes_nothing_from_the_first_ballot(run, fleet):
    def first_ballot(budget, refine):
        fleet.provider.requests.clear()
        code = 'for n in $(seq 300); do echo "def {0}$n(x): return compute(x, $n) + other(x)"; done > {0}.py'
        scripts = {name: runs(f"{FIX}; {code.format(name)}") for name in "ab"}
        run(scripts, prefers("a.py"), refine=refine, budget_tokens=budget)
        request = fleet.provider.to("arbiter")[0]
        return "bash" in request.tools, len(request.text)

    seen = {n: first_ballot(1_000_000, n) for n in (0, 1)}
    assert seen[0] == seen[1], seen
