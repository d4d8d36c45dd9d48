"""Strategies in which one member's words and files go on to another."""

import json
import re

import pytest

from tests.support.provider import calls, fails, in_order, prefers, runs, says, turns
from tests.support.repos import files_in
from tests.support.voting import votes

FIX = "echo right > word.txt"
REPO = {"repo": "."}
VERIFIED = REPO | {"verify": "sh check.sh"}
APPROVES, OBJECTS = votes("ok", stance="approve"), votes("shorter", stance="revise")


def splits(*items):
    return says(json.dumps(items))


def does_its_item(request):
    return runs(re.search(r'title="item">\n(.*)\n', request.text)[1])(request)


def test_fanout_returns_every_answer(run):
    job = run("fanout", a=says("Apples."), b=fails(401), c=says("Pears."))
    assert job.answer == "## advisor-1\n\nApples.\n\n## advisor-3\n\nPears."


def test_a_pipeline_hands_on_a_whole_reply_and_its_files(run, fleet, client, repo):
    long = "word " * 6000 + "The end."
    job = run("pipeline", options=VERIFIED, a=runs(FIX, then=long), b=runs("cp word.txt copy.txt"))
    assert long in fleet.provider.to("b")[0].text
    assert (job.status, job.verified) == ("done", True)
    client.apply(job.id)
    assert files_in(repo)["copy.txt"] == b"right\n"


def test_a_failed_step_ends_a_pipeline_and_earlier_work_is_kept(run, fleet, client):
    job = run("pipeline", options=REPO, a=runs(FIX), b=fails(401), c=says("Never."))
    assert (job.status, job.answer, fleet.provider.to("c")) == ("failed", None, [])
    assert "council apply --leg operator-1" in job.reason
    assert client.apply(job.id, leg="operator-1") == ["word.txt"]


@pytest.mark.parametrize("script", [says("It was fine already."), runs("echo worse > word.txt")])
def test_work_that_fails_the_verify_command_is_not_done(run, script):
    job = run("pipeline", options=VERIFIED, a=script)
    assert (job.exit_code, job.verified, job.winner) == (4, False, None)


@pytest.mark.parametrize(
    ("params", "options", "cap"), [({"maxItems": 2}, {}, "max_items"), ({}, {"max_children": 3}, "children")]
)
def test_a_clamp_is_reported(run, fleet, params, options, cap):
    job = run("map", params, options, a=splits("x", "y", "z"), b=says("Done."))
    assert len(fleet.provider.to("b")) == 2
    assert "clamped to 2" in job.reason
    assert cap in job.warnings[0]


def test_map_merges_patches_and_names_a_conflict(run, client, repo):
    (repo / "lines.txt").write_text("".join(f"{number}\n" for number in range(20)))
    edits = [f"seq 0 19 | sed 's/^{line}$/changed/' > lines.txt" for line in (1, 18)]
    job = run("map", options=REPO, a=splits(*edits, FIX, "echo other > word.txt"), b=does_its_item)
    assert job.status == "undecided"
    assert "item-4 conflicts in word.txt" in job.reason
    client.apply(job.id)
    assert (files_in(repo)["lines.txt"].count(b"changed"), files_in(repo)["word.txt"]) == (2, b"right\n")
    assert "+other" in job.leg("item-4").patch.text


@pytest.mark.parametrize("peers", [False, True])
def test_findings_are_shared_only_when_asked(run, fleet, peers):
    job = run("synthesize", {"peers": peers}, a=says("Apples."), b=says("Pears."))
    assert ["Apples." in request.text for request in fleet.provider.to("b")] == [False, True][: 1 + peers]
    assert "Pears." in fleet.provider.to("a")[-1].text
    assert job.winner == "synthesis"


def test_the_synthesizer_is_told_how_peers_ranked(run, fleet):
    def member(finding):
        return lambda request: (prefers("Best") if request.ballot else says(finding))(request)

    run("synthesize", {"peerReview": True}, a=member("Poor."), b=member("Best."), c=member("Fair."))
    shown = fleet.provider.to("a")[-1].text
    label = re.search(r'findings (\w+)">\nBest\.', shown)[1]
    assert f"{label}: 100%" in shown


def test_a_draft_is_revised_on_its_own_tree_and_verified_once(run, fleet, client):
    write = [calls("bash", command=command) for command in (FIX, "cp word.txt copy.txt")]
    drafts = turns(write[0], says("First."), write[1], says("Second."))
    job = run("critic-loop", options=VERIFIED, a=drafts, b=in_order(OBJECTS, APPROVES))
    assert "I choose shorter" in fleet.provider.to("a")[-1].text
    assert (job.winner, job.verified) == ("round-2/draft", True)
    assert [each.id for each in job.commands if each.id.endswith("verify")][-1] == "round-2/verify"
    assert sorted(client.apply(job.id)) == ["copy.txt", "word.txt"]


@pytest.mark.parametrize("critic", [OBJECTS, votes("approve"), says("I approve.")])
def test_only_an_explicit_approval_passes(run, critic):
    job = run("critic-loop", {"rounds": 2}, a=turns(says("First."), says("Second.")), b=critic)
    assert (job.status, job.answer, job.winner) == ("undecided", "Second.", None)


def test_an_approval_does_not_outweigh_the_verify_command(run):
    job = run("critic-loop", {"rounds": 1}, VERIFIED, a=runs("echo worse > word.txt"), b=APPROVES)
    assert (job.status, job.verified) == ("undecided", False)


def test_an_unreviewed_draft_is_kept_but_is_not_the_answer(run):
    drafts = turns(says("First."), says("Second."))
    job = run("critic-loop", a=drafts, b=in_order(OBJECTS, fails(401)))
    assert (job.status, job.answer, job.leg("round-2/draft").text) == ("undecided", "First.", "Second.")
    job = run("critic-loop", a=drafts, b=fails(401))
    assert (job.status, job.answer) == ("failed", None)
    assert "council show --leg round-1/draft" in job.reason


def test_the_navigator_reads_the_drivers_tree_between_stints(run, fleet, client):
    navigator = turns(calls("read", path="word.txt"), says("Mind the gap."))
    job = run("pair", {"steps": 1}, VERIFIED, a=runs(FIX, "touch more.txt"), b=navigator)
    assert "right" in fleet.provider.to("b")[1].tool_output
    assert not {"bash", "write", "edit"} & set(fleet.provider.to("b")[0].tools)
    assert [request.text.count("Mind the gap.") for request in fleet.provider.to("a")] == [0, 1, 2]
    assert sorted(client.apply(job.id)) == ["more.txt", "word.txt"]


def test_a_quick_driver_still_gets_one_look(run):
    job = run("pair", a=turns(says("Rough."), says("Better.")), b=says("Improve it."))
    assert (job.answer, len(job.legs)) == ("Better.", 3)


def test_a_driver_with_no_children_to_spare_finishes_alone(run):
    job = run("pair", {"steps": 1}, REPO | {"max_children": 3}, a=runs("true", "true", FIX), b=says("On."))
    assert (job.status, [each.path for each in job.patch.files]) == ("done", ["word.txt"])


@pytest.mark.parametrize("strategy", ["pair", "critic-loop"])
def test_a_whole_file_model_goes_on_from_its_own_files(run, council_home, client, repo, strategy):
    (council_home / "council.toml").write_text('[models."openai/a"]\nwhole_file = true\n')
    drafts = turns(*(says(f"word.txt\n```\n{word}\n```") for word in ("nearly", "right")))
    job = run(strategy, options=VERIFIED, a=drafts, b=in_order(OBJECTS, APPROVES))
    assert (job.status, job.verified) == ("done", True), job.reason


def test_finished_work_outlasts_a_driver_that_fails_on_the_advice(run):
    job = run("pair", a=turns(says("Rough."), fails(401)), b=says("Improve it."))
    assert (job.status, job.answer) == ("done", "Rough.")
    assert "before the advice" in job.warnings[0]


def test_replaying_a_failed_review_pays_for_no_draft_again(run, fleet, client):
    first = run("critic-loop", a=turns(says("First."), says("Second.")), b=in_order(OBJECTS, fails(401)))
    fleet.models["main"] = APPROVES
    again = client.wait(client.replay(first.id, model="openai/main"), timeout=60)
    assert (again.status, again.answer) == ("done", "Second.")
    assert [leg.id for leg in again.legs if not leg.reused_from] == ["round-2/review"]
