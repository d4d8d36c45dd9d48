"""Choosing among candidates, in whole jobs."""

import threading

import pytest

from tests.support.fleet import leg_on, models
from tests.support.provider import Reply, after, calls, fails, prefers, runs, says, turns, verdict

FIX = "echo right > word.txt"


def first_place(request):
    return verdict("A")


def ask(client, *members, judges=("arbiter",), **params):
    return client.wait(
        client.submit(
            "Pick.", strategy="judge", models=models(*members), judge=models(*judges), params=params
        )
    )


def compete(client, *members, **params):
    options = {
        "models": models(*members),
        "judge": "openai/arbiter",
        "verify": "sh check.sh",
        "params": params,
    }
    return client.wait(client.submit("Fix the word.", **options))


def test_all_orders_are_one_child_and_their_agreement_is_reported(fleet, client):
    fleet.models.update(a=says("apples"), b=says("pears"), arbiter=prefers("pears"))
    job = ask(client, "a", "b")
    assert (job.children, job.judging.agreeing, job.judging.judgments) == (3, 2, 2)


def test_a_judge_of_positions_leaves_answers_undecided_and_verified_patches_to_likeness(fleet, client):
    fleet.models.update(a=says("apples"), b=says("pears"), arbiter=first_place)
    assert ask(client, "a", "b").status == "undecided"
    spans = {"low": "1 6", "middle": "3 8", "high": "5 10", "small": "99 99"}
    fleet.models.update({name: runs(f"{FIX}; seq {span} >> word.txt") for name, span in spans.items()})
    job = compete(client, *spans)
    assert (job.winner, job.decided_by) == (leg_on(job, "middle").id, "most-alike")
    assert "did not separate" in job.reason


def test_a_panel_shows_dissent_obeys_weights_and_outlives_a_failed_judge(fleet, client):
    fleet.models.update(a=says("apples"), b=says("pears"), down=fails(401))
    fleet.models.update(odd=prefers("pears"), one=prefers("apples"), two=prefers("apples"))
    job = ask(client, "a", "b", judges=("odd", "one", "two", "down"))
    assert (job.answer, [vote.dissents for vote in job.judging.votes]) == ("apples", [True, False, False])
    assert any("arbiter-4 gave no verdict" in warning for warning in job.warnings)
    assert ask(client, "a", "b", judges=("odd", "one", "two"), weights="3,1,1").answer == "pears"
    assert ask(client, "a", "b", judges=("odd", "one")).status == "undecided"
    assert fleet.store.fleet.consistency()["openai/odd"].same == 3


def test_peers_rank_the_others_blind_and_a_competing_judge_is_pointed_out(fleet, client):
    def member(answer):
        return lambda request: prefers("plums")(request) if request.ballot else Reply(answer)

    fleet.models.update(a=member("apples"), b=member("pears"), c=member("plums"))
    job = ask(client, "a", "b", "c", judges=("a",), peer_review=True)
    assert all("pears" not in request.text for request in fleet.provider.to("b"))
    assert "above 100% of its rivals.\n</checked>\nplums" in fleet.provider.to("a")[-1].text
    assert any("both competes and judges" in warning for warning in job.warnings)


def test_judging_again_keeps_the_judges_role_and_the_peer_reviews(fleet, client):
    for name in ("apples", "pears", "plums"):
        fleet.models[name] = lambda r: prefers("plums")(r) if r.ballot else Reply(f"I like {r.model[:3]}.")
    fleet.models.update(one=prefers("app"), two=prefers("app"), new=prefers("pea"))
    params = {"peer_review": True, "weights": "2,1", "judge": {"agent": "reviewer", "role": "Grocer"}}
    first = ask(client, "apples", "pears", "plums", judges=("one", "two"), **params)
    fleet.provider.requests.clear()
    again = client.wait(client.replay(first.id, judge="openai/new"))
    assert (first.answer, again.answer) == ("I like app.", "I like pea.")
    assert {(each.model, "Grocer" in each.text) for each in fleet.provider.requests} == {("new", True)}


@pytest.mark.parametrize(("strategy", "last"), [("judge", "arbiter"), ("synthesize", "synthesis")])
def test_what_was_held_for_reviews_that_do_not_run_goes_to_the_last_leg(fleet, client, strategy, last):
    fleet.models.update(a=says("apples"), b=says("pears"), down=fails(401), arbiter=prefers("pears"))
    options = {"judge": "openai/arbiter", "params": {"peer_review": True}, "budget_tokens": 40_000}
    job = client.wait(client.submit("Pick.", strategy=strategy, models=models("a", "b", "down"), **options))
    assert fleet.store.legs.get(job.id, last).allowance > 39_000


def test_one_candidates_thousands_of_files_do_not_cost_the_verdict(fleet, client):
    fleet.models.update(
        litter=runs(f"{FIX}; seq 1500 | xargs touch"), tidy=runs(FIX), arbiter=prefers("right")
    )
    job = compete(client, "litter", "tidy", ballot_diff_chars=1000)
    ballot = fleet.provider.to("arbiter")[0].text
    assert (job.decided_by, "more files]" in ballot, len(ballot) < 5000) == ("judge", True, True)


def test_the_arbiter_can_open_a_clipped_diff_and_read_a_candidates_tree(fleet, client):
    def looks(request):
        label = next(label for label, text in request.ballot if "clipped" in text)
        opens, reads = (
            calls("open", candidate=label, offset=8000),
            calls("read", candidate=label, path="word.txt"),
        )
        return turns(opens, reads, lambda _: verdict(label))(request)

    fleet.models.update(long=runs(f"{FIX}; seq 2500 > numbers"), short=runs(FIX), arbiter=looks)
    job = compete(client, "long", "short", ballot_diff_chars=6000)
    seen = fleet.provider.to("arbiter")[-1]
    assert "+2500" in seen.tool_output
    assert seen.said_by("tool")[-1].strip().endswith("right")
    assert not {"write", "edit"} & set(seen.tools)
    assert job.winner == leg_on(job, "long").id


def test_first_pass_stops_the_others_and_starts_no_more(fleet, client):
    release = threading.Event()
    fleet.models.update(quick=runs(FIX), slow=after(release, runs(FIX)))
    options = {
        "models": models("quick", "slow", "slow", "slow"),
        "judge": "openai/arbiter",
        "max_concurrency": 2,
    }
    job = client.wait(client.submit("Fix it.", verify="sh check.sh", params={"first_pass": True}, **options))
    release.set()
    assert (job.winner, job.decided_by) == ("operator-1", "first-pass")
    assert [leg.status for leg in job.legs] == ["done", "cancelled", "cancelled", "cancelled"]
    assert job.leg("operator-4").attempts == ()


def test_repair_goes_on_with_the_conversation_and_the_tree(fleet, client):
    second_go = turns(
        calls("bash", command="echo kept > draft"), says("Done."), calls("bash", command=FIX), says("Now.")
    )
    fleet.models.update(learner=second_go, idle=says("Nothing."))
    job = compete(client, "learner", "idle", repair=2)
    assert (job.winner, job.children) == ("operator-1/repair-1", 4)
    assert "+kept" in job.answer
    assert "output of the verify command" in fleet.provider.to("learner")[2].text


def test_a_synthesis_is_made_again_when_a_replay_changes_the_peers_ranking(fleet, client):
    def member(finding, as_reviewer):
        return lambda request: (as_reviewer if request.ballot else says(finding))(request)

    fleet.models.update(
        a=member("apples", prefers("pears")),
        b=member("pears", prefers("apples")),
        c=member("figs", fails(401)),
    )
    options = {"strategy": "synthesize", "models": models("a", "b", "c"), "params": {"peer_review": True}}
    first = client.wait(client.submit("Find.", **options))
    fleet.models["c"] = member("figs", prefers("apples"))
    replay = client.wait(client.replay(first.id))
    assert [leg.id for leg in replay.legs if not leg.reused_from] == ["advisor-3/peer-review", "synthesis"]
