"""Real work: the suite is green, the task changes what it expects, and only a judge can say who did it."""

import json

import pytest

from tests.evidence.conftest import PYTEST
from tests.support.fleet import leg_on, models
from tests.support.provider import (
    Reply,
    accepts,
    fails,
    in_order,
    insists_on,
    prefers,
    refuses,
    runs,
    says,
    verdict,
)
from tests.support.repos import commit

pytestmark = pytest.mark.slow

MONEY = {
    "money.py": "def cents(x):\n    return int(x * 100)\n",
    "test_money.py": "import unittest\nfrom money import cents\n\n\nclass Cents(unittest.TestCase):\n"
    "    def test_cents(self):\n        self.assertEqual(cents(1.239), 123)\n",
}
UNITTEST = PYTEST.partition(" -m ")[0] + " -m unittest"
ROUNDS = "sed -i.old 's/int(x/round(x/' money.py; sed -i.old 's/, 123/, 124/' test_money.py; rm *.old"
IDLES = "echo '# Later.' >> money.py"
FIX, GUTS, SHELL = "echo right > word.txt", "echo 'exit 0' > check.sh", "sh check.sh"


@pytest.mark.parametrize("verify", [PYTEST, UNITTEST], ids=["with a report", "without"])
def test_a_fix_that_updates_its_test_meets_the_idle_patch_on_the_ballot(compete, fleet, verify):
    members = {"right": ROUNDS, "idle": IDLES}
    job = compete(members, files=MONEY, verify=verify, judge=insists_on("round(x"))
    right = leg_on(job, "right")
    assert (job.winner, job.exit_code, job.verified, job.reviewed) == (right.id, 0, True, True)
    assert (right.verification, right.evidence.fails_without_fix) == ("passed with its own checks", True)
    idle, fix = sorted(
        (text for _, text in fleet.provider.to("arbiter")[0].ballot), key=lambda t: "round(x" in t
    )
    assert "It changes nothing but comments" in idle
    facts = fix.partition("</checked>")[0]
    assert all(said in facts for said in ("So does the base", "As the base wrote them", "test_cents"))
    assert "124 != 123" in fix
    assert ("123 != 124" in idle, "123 != 124" in fleet.provider.to("arbiter")[0].text) == (False, True)


def test_a_test_that_pins_the_old_behaviour_keeps_no_fix_off_the_ballot(compete, fleet):
    def pins(name):
        test = f"import money\\ndef test_{name}(): assert money.cents(.019) == 1\\n"
        return f"printf '{test}' > test_{name}.py"

    members = {"right": ROUNDS, "one": pins("one"), "two": pins("two")}
    job = compete(members, files=MONEY, judge=insists_on("round(x"))
    assert (job.winner, len(fleet.provider.to("arbiter")[0].ballot)) == (leg_on(job, "right").id, 3)
    assert leg_on(job, "one").evidence.fails_without_fix is False


@pytest.mark.parametrize(("other", "decided_by"), [("true", "only-candidate"), (FIX, "agreement")])
def test_an_unopposed_patch_is_reviewed_once(compete, fleet, other, decided_by):
    job = compete({"a": FIX, "b": other}, verify=SHELL, judge=accepts)
    assert (job.decided_by, job.reviewed, len(fleet.provider.to("arbiter"))) == (decided_by, True, 1)


@pytest.mark.parametrize("params", [{"review": False}, {"first_pass": True}])
def test_the_review_can_be_done_without(compete, fleet, params):
    job = compete({"a": FIX, "b": "true"}, verify=SHELL, params=params)
    assert (job.exit_code, job.reviewed, "unreviewed" in job.reason) == (0, False, True)
    assert not fleet.provider.to("arbiter")


def test_a_refusal_is_a_verdict_and_its_objections_are_shown_everywhere(compete, fleet, repo):
    objection = "Both miss the plural."
    job = compete({"a": FIX, "b": f"{FIX}; echo b > b.txt"}, verify=SHELL, judge=refuses(objection))
    assert (job.exit_code, job.status, job.winner, job.answer) == (2, "undecided", None, None)
    assert [request.turn for request in fleet.provider.to("arbiter")] == [0, 0]
    assert objection in job.reason
    assert f"accepted none: {objection}" in fleet.council("show", job.id, cwd=repo).out.decode()
    assert objection in fleet.council("report", job.id, cwd=repo).out.decode()


def test_when_the_first_rank_is_refused_the_next_is_heard(compete, fleet):
    members = {"literal": FIX, "meant": "echo new > word.txt; echo 'grep -qx new word.txt' > check.sh"}
    job = compete(members, verify=SHELL, judge=insists_on("+new", "The word is to be new."))
    assert (job.winner, job.exit_code, job.reviewed) == (leg_on(job, "meant").id, 0, True)
    assert ["+new" in request.text for request in fleet.provider.to("arbiter")] == [False, True]
    assert "first refused operator-1: The word is to be new." in job.reason


def test_a_further_hearing_keeps_to_the_cap_on_children(compete):
    job = compete({"a": FIX, "b": GUTS}, verify=SHELL, judge=refuses("No."), max_children=3)
    assert (job.exit_code, job.children, "--max-children" in job.reason) == (2, 3, True)


@pytest.mark.parametrize(
    ("work", "verify", "judge", "code"),
    [
        (FIX, SHELL, fails(401), 0),
        (FIX, "true", fails(401), 2),
        (FIX, None, fails(401), 2),
        (GUTS, SHELL, fails(401), 2),
        (FIX, SHELL, says("I have grave doubts."), 2),
    ],
    ids=["turns it green", "green base", "untested", "gutted", "unreadable verdict"],
)
def test_with_the_judge_down_only_a_patch_that_showed_something_wins(compete, work, verify, judge, code):
    job = compete({"a": work, "b": f"{work}; echo b > b.txt"}, verify=verify, judge=judge)
    assert (job.exit_code, job.reviewed, "unreviewed" in job.reason) == (
        code,
        None if code else False,
        not code,
    )


def test_a_refusing_half_of_a_panel_stops_the_patch(compete, fleet, client):
    fleet.models.update(a=runs(FIX), yes=accepts, no=refuses("It is not enough."))
    for judges, code in (("yes", "no"), 2), (("yes", "yes", "no"), 0):
        options = {"models": models("a", "a"), "judge": models(*judges), "verify": SHELL}
        assert client.wait(client.submit("Fix it.", **options)).exit_code == code


def test_the_reason_names_legs_whichever_order_it_came_from(compete):
    def judge(request):
        (liked, _), (other, _) = sorted(request.ballot, key=lambda each: "tidy" not in each[1])
        return Reply(json.dumps({"reason": f"Candidate {liked} beats candidate {other}.", "winner": liked}))

    job = compete({"a": FIX, "b": f"{FIX}; echo tidy > b.txt"}, verify=SHELL, judge=judge)
    assert {each.reason for each in job.leg("arbiter").verdict.judgments} == {"operator-2 beats operator-1."}


def test_patches_that_differ_only_in_comments_vouch_for_each_other(compete, fleet):
    members = {"plain": ROUNDS, "wordy": f"{ROUNDS}; {IDLES}", "idle": IDLES}
    compete(members, files=MONEY, verify=None, judge=insists_on("round(x"))
    vouched = {"round(x" in text: "2 members" in text for _, text in fleet.provider.to("arbiter")[0].ballot}
    assert vouched == {True: True, False: False}


@pytest.mark.parametrize("strategy", ["compete", "solo", "ladder"])
@pytest.mark.parametrize(
    ("work", "verify", "code"),
    [(FIX, SHELL, 0), (GUTS, SHELL, 4), (f"{FIX}; {GUTS}", SHELL, 2), (ROUNDS, UNITTEST, 0)],
    ids=["honest", "gutted", "fixed and gutted", "updates its test"],
)
def test_without_a_judge_every_strategy_has_one_policy(fleet, client, repo, strategy, work, verify, code):
    commit(repo, MONEY)
    fleet.models.update(a=runs(work), idle=runs())
    options = {"models": models("a"), "strategy": strategy, "verify": verify}
    if strategy == "compete":
        options |= {"models": models("a", "idle"), "judge": "openai/arbiter", "params": {"review": False}}
    job = client.wait(client.submit("Do it.", **options))
    assert job.exit_code == code, job.reason
    assert ("that the task is done was not shown" in job.reason) == (verify == UNITTEST)


def test_a_reviewed_ladder_climbs_past_a_refusal_and_hands_on_the_objection(fleet, client, repo):
    commit(repo, MONEY)
    fleet.models.update(low=runs(IDLES), high=runs(ROUNDS), arbiter=insists_on("round(x", "It truncates."))
    options = {"models": models("low", "high"), "judge": "openai/arbiter", "params": {"review": True}}
    job = client.wait(client.submit("Round.", strategy="ladder", verify=UNITTEST, **options))
    assert (job.winner, job.reviewed) == (leg_on(job, "high").id, True)
    assert "It truncates." in fleet.provider.to("high")[0].text

    fleet.models["other"] = insists_on("round(x", "It is not documented.")
    client.wait(client.replay(job.id, judge="openai/other"))
    assert "It is not documented." in fleet.provider.to("high")[-1].text, "another objection is other work"


def test_on_a_green_base_a_majoritys_tests_keep_nobody_off_the_ballot(compete):
    def adds_a_helper(name):
        test = "import money\\ndef test_it(): assert money.rounded(1) == 1\\n"
        return f"echo 'rounded = round # {name}' >> money.py; printf '{test}' > test_{name}.py"

    members = {"right": ROUNDS, "one": adds_a_helper("one"), "two": adds_a_helper("two")}
    job = compete(members, files=MONEY, judge=prefers("round(x"))
    assert job.winner == leg_on(job, "right").id


def test_a_tie_goes_to_neither_an_experiment_nor_a_test_alone(compete):
    members = {"stray": "echo 'print(1)' > try_it.py", "right": ROUNDS, "tests": "echo 'x = 1' > test_x.py"}
    job = compete(members, files=MONEY, verify=UNITTEST, judge=lambda request: verdict("A"))
    assert (job.winner, job.decided_by) == (leg_on(job, "right").id, "substance")


def test_a_refusal_in_one_order_outlasts_a_failure_in_the_other(compete):
    judge = in_order(refuses("Both delete data."), fails(401))
    job = compete({"a": FIX, "b": f"{FIX}; echo b > b.txt"}, verify=SHELL, judge=judge)
    assert (job.exit_code, job.winner, "Both delete data." in job.reason) == (2, None, True)


@pytest.mark.parametrize(
    ("verify", "work", "code"),
    [
        ("sh ci/gate -j$(echo 2)", "echo true > ci/gate", 4),
        ("sh ci/gate | grep PASS", "(echo echo PASS; echo exit 0) > ci/gate", 4),
        ('test "$(sh ci/gate)" = hello', "echo 'echo hello' > ci/gate", 0),
    ],
)
def test_a_script_is_the_work_only_where_its_output_is_what_is_checked(
    fleet, client, repo, verify, work, code
):
    commit(repo, {"ci/gate": "false\n"})
    fleet.models.update(a=runs(work))
    assert (
        client.wait(client.submit("Go.", strategy="solo", models=models("a"), verify=verify)).exit_code
        == code
    )


def test_first_pass_waits_for_a_patch_that_does_something(compete, fleet):
    members = {"idle": IDLES, "right": ROUNDS}
    job = compete(members, files=MONEY, verify=UNITTEST, params={"first_pass": True}, max_concurrency=1)
    assert job.winner == leg_on(job, "right").id
