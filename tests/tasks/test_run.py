import json
import re
from threading import Event

import pytest

from council.errors import CouncilError
from council.producer.producer import Producer
from council.submit.job import draft_list
from tests.support.fleet import models, most_at_once, until
from tests.support.provider import accepts, calls, fails, in_order, prefers, refuses, runs, says

FIX = "echo right > word.txt"
PASS = json.dumps({"verdict": "pass", "blockers": [], "notes": ""})
BLOCKER = {"file": "word.txt", "line": 1, "issue": "Too terse", "consequence": "Confusion"}
FAIL = json.dumps({"verdict": "fail", "blockers": [BLOCKER], "notes": ""})


def task(name, do=None, verify=None, **keys):
    """By default it makes a file of its own name. `obeys` runs `do`."""
    lines = [f"Run <{do or f'touch {name}'}>", f"verify: {verify or f'test -e {name}'}"]
    lines += [f"{key}: {value}" for key, value in keys.items()]
    return "\n  ".join([f"- [ ] {name}", *lines]) + "\n"


def obeys(request):
    return runs(re.search(r"Run <(.*)>", request.text)[1])(request)


def when(marker, then, otherwise):
    return lambda request: (then if marker in request.text else otherwise)(request)


def statuses(job):
    return " ".join(each.status for each in job.tasks)


@pytest.fixture
def start(fleet, client, repo):
    fleet.models["a"] = obeys

    def start(*tasks, members=("a",), options=None, **params):
        (repo / "tasks.md").write_text("".join(tasks))
        return client.submit_tasks(models=models(*members), params=params, **options or {})

    return start


@pytest.fixture
def run(client, start):
    return lambda *tasks, **more: client.wait(start(*tasks, **more), timeout=60)


def test_a_task_may_have_the_name_of_the_jobs_own_first_check(run):
    job = run(task("Base"), options={"setup": "true"})
    assert (statuses(job), job.exit_code) == ("done", 0), job.reason


def test_a_plain_checklist_runs_on_the_verify_option(run, client, repo):
    job = run(f"- [x] 1. Words\n  - [-] 1.1 Run <{FIX}>\n", options={"verify": "sh check.sh"})
    assert (statuses(job), job.verified) == ("skipped done", True)
    client.apply(job.id)
    assert "- [x] 1.1" in (repo / "tasks.md").read_text()


def test_tasks_build_on_each_other_and_outlast_a_later_failure(run):
    job = run(
        task("old").replace("[ ]", "[x]"),
        task("second", "cp first second", needs="first, old", files="second"),
        task("first"),
        task("third", "touch wrong", "echo no third; test -e third"),
        task("fourth", needs="third"),
        task("fifth"),
        max_rework=1,
    )
    assert statuses(job) == "skipped done done blocked waiting stopped"
    assert [(each.landed, each.rounds) for each in job.tasks[1:4]] == [(2, 1), (1, 1), (None, 2)]
    assert (job.exit_code, "\nno third" in job.reason) == (4, True)
    assert [each.path for each in job.patch.files] == ["first", "second"]


@pytest.mark.parametrize(
    ("entry", "code", "said", "spends"),
    [
        (task("x", verify="sh check.sh || true"), 2, "`verify`", False),
        (task("x", verify="no-such-runner"), 2, "verify command, `no-such-runner`, cannot run", False),
        (task("x", verify="sh typo.sh", files="x"), 2, "cannot run", False),
        (task("x", "touch x; echo test -e x > new.sh", "sh new.sh", files="x, new.sh"), 0, "1 of 1", True),
        (task("x", "touch x y", files="x"), 2, "Out of scope: it changed y", True),
        (task("x", "touch x; echo >> tasks.md"), 2, "the list itself", True),
        (task("x", "ls"), 3, "changed nothing", True),
        (task("x", "echo exit 0 > check.sh", "sh check.sh"), 4, "weakens the checks", True),
        (task("x", f"{FIX}; echo exit 0 > check.sh", "sh check.sh"), 4, "weakens the checks", True),
        (task("x", "echo echo hi > greet.sh", "sh greet.sh | grep hi"), 0, "1 of 1", True),
    ],
)
def test_each_ending_has_its_code_and_reason(run, entry, code, said, spends):
    job = run(entry, max_rework=0)
    assert (job.exit_code, said in job.reason, job.tokens > 0) == (code, True, spends), job.reason


def test_tiers_rework_review_and_advice(fleet, run, council_home):
    (council_home / "council.toml").write_text('[tiers]\neasy = "openai/cheap"\nconsult = "openai/sage"\n')
    fleet.models.update(
        cheap=when(
            "Add notes", runs("touch notes"), when("A failed try", runs(FIX), runs("echo no > word.txt"))
        ),
        sage=when("Too terse", says("Add notes."), says("No idea.")),
        critic=when("b/notes", says(f"```json\n{PASS}\n```"), says(FAIL)),
    )
    entry = task("x", verify="sh check.sh", difficulty="easy")
    job = run(entry, members=(), options={"judge": "openai/critic"}, review=True)

    assert (job.exit_code, job.tasks[0].rounds) == (0, 3), job.reason
    assert [each.verdict for each in job.tasks[0].reviews] == ["fail", "pass"]
    assert set(job.usage_by_tier) >= {"easy", "consult"}
    [advice], reviews = fleet.provider.to("sage"), fleet.provider.to("critic")
    assert all("read" in each.tools and "bash" not in each.tools for each in (advice, *reviews))


def test_parallel_tasks_are_merged_verified_again_and_redone(fleet, run):
    def in_company(request):
        fleet.provider.wait_for(lambda: len(fleet.provider.requests) >= 3)
        return when("after the merge", runs("rm spoiler"), obeys)(request)

    fleet.models["a"] = in_company
    job = run(
        task("one", "echo one >> log", "grep one log && test ! -e spoiler"),
        task("two", "echo two >> log", "grep two log"),
        task("three", "touch three spoiler"),
        task("alone", "cp three alone", serialize="yes"),
        parallel=3,
    )
    assert [(each.landed, each.rounds) for each in job.tasks] == [(1, 1), (2, 2), (3, 2), (4, 1)], job.reason
    assert ("+one\n+two\n" in job.answer, "spoiler" in job.answer) == (True, False)
    assert most_at_once(fleet.provider.requests) == 3


def test_a_contest_is_won_in_scope_and_a_lost_one_is_reworked(fleet, run):
    fleet.models.update(
        a=when("Run <touch x>", runs("touch x stray"), runs("touch wrong")),
        b=when("Put it right", obeys, when("Run <touch x>", obeys, runs("touch other"))),
        arbiter=prefers("stray"),
    )
    tasks = task("x", files="x", strategy="compete"), task("y")
    job = run(*tasks, members=("a", "b"), options={"judge": "openai/arbiter"}, strategy="ladder")
    assert [each.leg for each in job.tasks] == ["x/round-1/operator-2", "y/round-2/operator-2"]
    assert (job.exit_code, job.tasks[0].files) == (0, ("x",))


def test_a_change_that_breaks_a_finished_task_goes_back(fleet, run):
    fleet.models["a"] = when("breaks the finished task", runs("touch x"), obeys)
    tasks = (
        task("x", f"touch x; {FIX}", "test -e x && sh check.sh"),
        task("y", "touch y; rm x; echo >> check.sh"),
    )
    job, unchecked = run(*tasks), run(*tasks, recheck=False)
    assert "y: It changed check.sh, which the verify command of 'x' runs." in " ".join(job.warnings)
    assert (job.exit_code, job.verified, [each.rounds for each in job.tasks]) == (0, True, [1, 2])
    assert (unchecked.exit_code, unchecked.verified) == (0, None)


def test_a_break_found_on_the_last_tree_is_traced_and_left_unticked(client, run, repo):
    far = task("far", verify="test -e far && test ! -e spoiler")
    job = run(far, *map(task, "abc"), task("spoiler"), task("d"))
    assert (job.exit_code, job.verified, statuses(job)) == (4, False, "broken" + " done" * 5)
    assert "'far' was done, but is broken" in job.reason
    assert "since task 'spoiler'" in job.reason
    client.apply(job.id)
    assert re.findall(r"\[(.)\]", (repo / "tasks.md").read_text()) == [" ", *"xxxxx"]


def test_stops_that_can_be_foreseen_are_told_at_submission(fleet, repo):
    (repo / "tasks.md").write_text(task("x") + task("y") + task("last", needs="nobody"))
    notices, options = [], {"models": models("a"), "params": {"max_rounds": 1}}
    draft_list(Producer(fleet.redis.url, cwd=repo, notify=notices.append), None, options)
    assert "'last' (line 7) will be blocked, and the run will stop there. It `needs`" in notices[-2]
    assert "2 tasks are open, and the run will stop after 1 rounds" in notices[-1]


def test_the_cap_on_rounds_keeps_what_is_done(run):
    job = run(task("x"), task("y"), max_rounds=1)
    assert (job.exit_code, statuses(job), "cap of 1 rounds" in job.reason) == (2, "done stopped", True)
    assert job.limits.deadline == 120 * 60


def test_a_list_is_locked_until_its_job_ends_and_a_cancel_keeps_what_is_done(fleet, client, start, repo):
    released = Event()
    fleet.models["a"] = when("touch y", lambda request: released.wait(60) and obeys(request), obeys)
    first = start(task("x"), task("y"))
    try:
        until(lambda: statuses(client.get(first)) == "done running")
        with pytest.raises(CouncilError, match=f"{first}.*--force-unlock") as refused:
            client.submit_tasks(models=models("a"))
        forced = fleet.council("tasks", "-m", "openai/a", "--force-unlock", "--detach", cwd=repo)
        for each in (forced.out.decode().strip(), first):
            client.cancel(each)
        job = client.wait(first)
    finally:
        released.set()
    assert (refused.value.exit_code, first in forced.err) == (2, True)
    assert (statuses(job), [each.path for each in job.patch.files]) == ("done stopped", ["x"])
    assert job.verified is None
    assert client.wait(start(task("z"))).exit_code == 0


def test_a_replay_pays_only_for_what_failed_or_never_ran(fleet, client, run):
    fleet.models.update(a=when("touch y", fails(401), obeys), main=obeys)
    failed = run(task("x"), task("y"), task("z", needs="y"), parallel=2)
    job = client.wait(client.replay(failed.id, model="openai/main"))
    assert (failed.exit_code, statuses(job)) == (3, "done done done")
    assert [leg.id for leg in job.legs if leg.reused_from] == ["x/round-1/operator-1"]


@pytest.mark.parametrize("strategy", ["solo", "ladder"])
def test_the_reviewer_decides_on_the_work_of_a_member_that_was_stopped(fleet, run, strategy):
    fleet.models.update(a=in_order(calls("bash", command="touch x"), fails(401)), critic=says(PASS))
    job = run(task("x", strategy=strategy), options={"judge": "openai/critic"}, review=True)
    assert job.leg("x/round-1/operator-1").failure == "provider"
    assert (job.exit_code, job.reviewed) == (0, True), job.reason


def test_a_replay_with_another_judge_pays_only_for_the_review(fleet, client, run):
    fleet.models.update(vague=says("Looks great: pass!"), exact=says(PASS))
    failed = run(task("x"), options={"judge": "openai/vague"}, review=True, max_rework=0)
    job = client.wait(client.replay(failed.id, judge="openai/exact"))
    assert (failed.exit_code, job.exit_code, job.usage.requests) == (5, 0, 1)


def test_a_copilot_lands_only_what_is_approved(client, run):
    job = run(task("x"), task("y"), pilot="copilot")
    assert (job.status, statuses(job), job.patch) == ("waiting", "unapproved pending", None)
    client.approve(job.id)
    assert statuses(client.wait(job.id)) == "done unapproved"
    client.reject(job.id)
    job = client.wait(job.id)
    assert (job.exit_code, statuses(job), len(job.patch.files)) == (5, "done blocked", 1)


def test_a_re_plan_is_held_to_the_rules_and_to_the_tasks_own_check(fleet, run):
    good, beside_the_point = task("half") + task("x"), task("elsewhere")
    planner = when(
        "test -e y", says(beside_the_point), when("cannot fail", says(good), says(task("x", "ls", ":")))
    )
    fleet.models["a"] = when("Plan another way", planner, obeys)
    job = run(task("x", "ls"), task("y", "ls"), task("z"), pilot="full")

    assert (statuses(job), job.exit_code) == ("done blocked done", 4), job.reason
    assert sorted(each.path for each in job.patch.files) == ["half", "x", "z"]
    assert sum("Plan another way" in each.text and not each.turn for each in fleet.provider.requests) == 3


@pytest.mark.parametrize(
    ("judge", "code", "reviewed"),
    [(accepts, 0, True), (fails(401), 0, False), (in_order(refuses("No."), fails(401)), 2, None)],
    ids=["accepts", "is down", "refuses, then is down"],
)
def test_a_task_lands_unreviewed_only_if_its_judge_never_refused_it(fleet, run, judge, code, reviewed):
    fleet.models.update(b=obeys, arbiter=judge)
    job = run(task("x", strategy="compete"), members=("a", "b"), options={"judge": "openai/arbiter"})
    assert (job.exit_code, job.reviewed) == (code, reviewed), job.reason
    assert any("unreviewed" in warning for warning in job.warnings) == (reviewed is False)


def test_a_rework_gets_the_judge_that_its_contest_did_not_use(fleet, run):
    late = when("A failed try", obeys, runs("touch other"))
    fleet.models.update(a=late, b=late, arbiter=accepts)
    options = {"judge": "openai/arbiter", "max_children": 4}
    job = run(task("x", strategy="compete"), members=("a", "b"), options=options)
    assert (job.exit_code, job.reviewed, job.children) == (0, True, 4), job.reason
