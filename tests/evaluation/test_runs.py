import signal
import subprocess
import threading
from datetime import timedelta

import pytest

from tests.evaluation.conftest import TASK
from tests.support.fleet import COUNCIL
from tests.support.provider import after, fails, runs, says
from tests.support.repos import commit, files_in, write
from workers.shell.layout import lay_out

pytestmark = pytest.mark.slow


def values(arm):
    return [arm[name] and arm[name]["value"] for name in ("solved", "floor", "ceiling", "gap_closed")]


def alone_on(model):
    return f"arms:\n  one: {{models: [openai/{model}]}}\n"


def test_arms_are_measured_and_scored_again_without_a_request(fleet, council, suite):
    fleet.models["idle"] = says("Nothing to do.", cached_tokens=64)
    report = council("eval", suite, "--json").json
    one, four = report["arms"]
    assert (values(one), values(four)) == ([0, 0, 0, None], [1, 0.25, 1, 1])
    assert one["tokens"]["value"] + four["tokens"]["value"] == fleet.provider.billed + 64
    assert four["cost_usd"] is None
    assert not any("secret" in request.text for request in fleet.provider.requests)

    fleet.provider.requests.clear()
    fleet.store.jobs.collect(timedelta())
    suite.write_text(suite.read_text().replace("test -f notes.txt", "grep -qx right word.txt"))
    table = council("eval", suite, "--rescore").out.decode()
    rows = {line[:15].strip(): line[15:].split() for line in table.splitlines()}
    assert (rows["solved"][::4], rows["random pick"][::4]) == (["100%", "100%"], ["100%", "50%"])
    assert not fleet.provider.requests


@pytest.mark.parametrize("source", ["repo: ..", "repo: ..\n    ref: HEAD", "folder: .."])
def test_a_suite_inside_the_repository_stays_hidden(fleet, council, repo, source):
    task = (
        f"tasks:\n  word:\n    task: Fix.\n    {source}\n    hidden: {{check: sh t/x.sh, folder: unseen}}\n"
    )
    hidden = "grep -qx right word.txt # needle\n"
    commit(repo, {"eval/suite.yaml": f"{alone_on('nosy')}{task}# needle\n", "eval/unseen/t/x.sh": hidden})
    before = files_in(repo)
    look = f"cat word.txt; grep -r 'nee[d]le' .; git log -p --all; cat {repo}/eval/suite.yaml"
    fleet.models["nosy"] = runs(look, "mkdir t; echo true > t/x.sh")

    report = council("eval", "eval/suite.yaml", "--json").json

    seen = fleet.provider.requests[-1].text
    assert "wrong" in seen
    assert "needle" not in seen
    assert report["trials"][0]["solved"] is False, "the hidden file replaces the member's"
    assert files_in(repo) == before


def test_the_sandbox_covers_a_suite_outside_the_tasks_tree(fleet, council, suite, tmp_path):
    suite.write_text(alone_on("idle") + TASK)
    job = council("eval", suite, "--json").json["trials"][0]["job"]
    layout = lay_out(fleet.store.jobs.spec(job).project, tmp_path / "tree", tmp_path / "scratch", (), ())
    assert suite.parent.resolve() in layout.private


def test_every_arm_gets_the_tree_that_the_first_one_got(fleet, council, suite, repo):
    task = TASK.replace("files: {word.txt: wrong}", f"repo: {repo}")
    suite.write_text(alone_on("narrow") + task)
    council("eval", suite)
    write(repo, {"notes.txt": "Added since.\n"})
    suite.write_text(alone_on("narrow") + "  later: {models: [openai/narrow]}\n" + task)
    assert [trial["solved"] for trial in council("eval", suite, "--json").json["trials"]] == [False, False]


def test_the_budget_spans_commands_and_a_starved_trial_is_not_counted(fleet, council, suite):
    fleet.models["narrow"] = lambda request, script=fleet.models["narrow"]: costly(script(request))
    suite.write_text("repeats: 4\n" + alone_on("narrow") + TASK)
    short = council("eval", suite, "--budget-tokens", 12_000, "--json", expect=2).json
    billed = fleet.provider.billed
    assert 0 < billed <= 12_000
    assert 0 < len(short["trials"]) < 4

    council("eval", suite, "--budget-tokens", 12_000, expect=2)
    assert fleet.provider.billed == billed

    whole = council("eval", suite, "--budget-tokens", 100_000, "--json").json
    assert whole["trials"][: len(short["trials"])] == short["trials"]
    assert whole["spent"]["input"] + whole["spent"]["output"] == fleet.provider.billed


def test_an_arm_that_the_runs_budget_hurried_is_not_blamed_and_goes_on(fleet, council, suite):
    work = runs(*["true"] * 12, "echo right > word.txt")
    fleet.models["long"] = lambda request: (
        says("No time.") if "almost out" in request.said_by("user")[-1] else lambda each: costly(work(each))
    )(request)
    suite.write_text(alone_on("long") + TASK)
    assert council("eval", suite, "--budget-tokens", 20_000, "--json", expect=2).json["trials"] == []

    [trial] = council("eval", suite, "--budget-tokens", 200_000, "--json").json["trials"]
    assert trial["candidates"] == {"operator-1": False}, (
        "it did the work, which the hidden check finds wanting"
    )
    assert sum(request.turn == 0 for request in fleet.provider.requests) == 1


def costly(reply):
    reply.output_tokens = 1500
    return reply


def test_a_providers_failure_is_not_the_arms_and_good_legs_are_reused(fleet, council, suite):
    judge, fleet.models["arbiter"] = fleet.models["arbiter"], fails(401)
    ran = council("eval", suite, "--json", expect=2)
    assert "Not counted (word, four)" in ran.err
    assert ran.json["arms"] == []

    fleet.models["arbiter"] = judge
    fleet.provider.requests.clear()
    assert council("eval", suite, "--json").json["arms"][1]["solved"]["value"] == 1
    assert {request.model for request in fleet.provider.requests} == {"arbiter"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_without_paying_again(fleet, council, suite, repo, stop):
    go_on = threading.Event()
    fleet.models["slow"] = after(go_on, fleet.models["thorough"])
    suite.write_text("repeats: 3\n" + alone_on("slow") + TASK)
    with subprocess.Popen(
        [COUNCIL, "eval", suite, "--budget-tokens", "2500000"],
        cwd=repo,
        env=fleet.environment(),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as first:
        try:
            # Two trials run side by side. The third one's million tokens do not fit beside theirs.
            fleet.provider.wait_for(lambda: len(fleet.provider.requests) >= 2)
            assert any(b"Fewer trials run at once" in line or b"Trial 3" in line for line in first.stderr)
            assert "Another `council eval`" in council("eval", suite, expect=1).err
            assert (
                sum(not job.finished for job in fleet.store.jobs.summaries(fleet.store.jobs.latest(3))) == 2
            )
        finally:
            first.send_signal(stop)
            first.wait()
            go_on.set()

    assert [trial["solved"] for trial in council("eval", suite, "--json").json["trials"]] == [True] * 3
    assert len(fleet.provider.requests) == 6


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("sh checks/secret.sh", "no-such-program", "suite.yaml:7: task 'word': its hidden check cannot run"),
        (
            "judge: openai/arbiter",
            "strategy: solo",
            "suite.yaml:3: arm 'four' on task 'word': solo takes one",
        ),
        ("judge: openai/arbiter", "strategy: judge", "writes no patch"),
    ],
)
def test_a_fault_in_any_arm_or_task_is_found_before_a_request(fleet, council, suite, old, new, said):
    suite.write_text(suite.read_text().replace(old, new))
    assert said in council("eval", suite, expect=1).err
    assert not fleet.provider.requests
