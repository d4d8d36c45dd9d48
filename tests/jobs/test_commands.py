"""Following, reading, cancelling and applying a job from the command line."""

import json
import re

import pytest

from tests.support.fleet import roster
from tests.support.provider import accepts, calls, prefers, runs, says, turns
from tests.support.repos import commit, files_in, fingerprint, git, make_repo, write

FIX = "echo right > word.txt"
COMPETE = ("compete", "Fix the word.", "--verify", "sh check.sh")
HOSTILE = "[bold]x[/nope] \x1b]52;c;aGk=\x07\x1b[2J\rover\x9b1m"


def test_a_detached_job_is_followed_shown_and_applied(council, fleet, repo):
    fleet.models.update(good=runs(FIX), bad=runs("echo worse > word.txt"))
    job_id = council(*COMPETE, *roster("good", "bad"), "--detach").out.decode().strip()

    waited = council("wait")
    git(repo, "apply", "--check", stdin=waited.out)
    assert "only-candidate" in waited.err
    events = [json.loads(line) for line in council("watch", job_id[:9], "--json").out.splitlines()]
    assert ("step", "operator-1") in {(event["kind"], event["leg"]) for event in events}
    assert events[-1]["kind"] == "ended"
    assert council("jobs", "--json").json[0]["id"] == job_id
    assert job_id.encode() in council("jobs").out
    assert re.search(rb"operator-2\n(  .*\n)*  Verification: failed with exit 1", council("show").out)
    assert b"+worse" in council("show", "--leg", "operator-2").out
    assert FIX.encode() in council("show", "--transcript").out
    assert "operator-1" in council("show", "--leg", "absent", expect=1).err
    assert "already ended" in council("cancel").err
    assert council("show", "--json").json["status"] == "done"

    assert "failed verification" in council("apply", "--leg", "operator-2").err
    before = fingerprint(repo)
    assert "'word.txt'" in council("apply", "--json", expect=2).json["error"]
    assert fingerprint(repo) == before
    git(repo, "checkout", ".")
    assert council("apply", "--json").json["applied"] == ["word.txt"]
    assert "already applied" in council("apply").err


def test_apply_does_not_guess_which_checkout_is_meant(council, fleet, repo, tmp_path):
    fleet.models.update(a=runs(FIX), arbiter=accepts)
    job = council("compete", "Fix.", *roster("a", "a"), "--json").json
    assert (job["verified"], "untested" in job["reason"]) == (None, True)
    other = make_repo(tmp_path / "other", {"word.txt": "wrong\n"})
    assert "no job from here" in council("apply", cwd=other, expect=1).err
    assert "--repo" in council("apply", job["id"], cwd=other, expect=1).err
    council("apply", job["id"], "--repo", ".", cwd=other)
    assert (files_in(other)["word.txt"], files_in(repo)["word.txt"]) == (b"right\n", b"wrong\n")


def test_the_apply_option_works_from_a_subdirectory_of_a_linked_worktree(council, fleet, repo, tmp_path):
    commit(repo, {"sub/file": ""})
    git(repo, "worktree", "add", "-q", tmp_path / "linked")
    fleet.models.update(a=runs(FIX))
    before = fingerprint(repo)
    ran = council(*COMPETE, *roster("a", "a"), "--apply", cwd=tmp_path / "linked/sub")
    assert (tmp_path / "linked/word.txt").read_text() == "right\n"
    assert "Apply it with" not in ran.err
    assert fingerprint(repo) == before


def test_when_none_passes_each_output_is_shown_and_nothing_is_applied(council, fleet, repo):
    fleet.models.update(a=runs("echo first > word.txt"), b=runs("echo second > word.txt"))
    verify = "tr a-z A-Z < word.txt; sh check.sh | cat"
    ran = council("compete", "Fix.", "--verify", verify, *roster("a", "b"), "--apply", expect=4)
    assert (ran.out, "FIRST" in ran.err, "SECOND" in ran.err) == (b"", True, True)
    assert files_in(repo)["word.txt"] == b"wrong\n"
    assert "--leg: operator-1, operator-2" in council("apply", expect=1).err
    council("wait", expect=4)


def test_a_dry_run_tries_the_base_and_asks_no_model(council, fleet):
    ran = council("compete", "Fix.", "--verify", "true", *roster("a", "b"), "--dry-run")
    assert all(word in ran.err for word in ("openai/b", "openai/arbiter", "1,000,000", "already passes"))
    assert (ran.out, fleet.provider.requests) == (b"", [])
    council("show", expect=1)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--verify", "no-such-runner"], "no-such-runner"),
        (["--setup", "echo broken-mirror; exit 3"], "broken-mirror"),
        (["--env", "NOT_SET_ANYWHERE"], "NOT_SET_ANYWHERE"),
    ],
)
def test_a_base_that_cannot_be_prepared_costs_nothing(council, fleet, options, named):
    ran = council("compete", "Fix.", *options, *roster("a", "b"), "--json", expect=1)
    assert named in ran.json["reason"]
    assert fleet.provider.requests == []


def test_cancel_keeps_the_patch_so_far(council, fleet, repo):
    fleet.models.update(a=turns(calls("bash", command=FIX), says("...", breaks="stalls")))
    council(*COMPETE, *roster("a", "a"), "--main", "openai/main", "--detach")
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 4)
    job = council("cancel", "--json").json
    assert job["status"] == "cancelled"
    assert [leg["attempts"][0]["failure"] for leg in job["legs"]] == ["abort", "abort"]
    council("wait", expect=130)
    council("apply", "--leg", "operator-1")
    assert files_in(repo)["word.txt"] == b"right\n"
    assert not fleet.provider.to("main")


def test_setup_and_copies_serve_members_and_verification_but_stay_out_of_the_patch(council, fleet, repo):
    commit(repo, {".gitignore": "fixture.bin\n", "lock.txt": "old\n"})
    write(repo, {"fixture.bin": "copied\n"})
    fleet.models.update(a=runs(f"cat made lock.txt fixture.bin; {FIX}"), idle=says("Nothing to do."))
    verify = "test -f made && grep -q new lock.txt && test -f fixture.bin && sh check.sh"
    options = ["--setup", "echo installed > made; echo new > lock.txt", "--copy", "*.bin", "--verify", verify]
    ran = council("compete", "Fix.", *options, *roster("a", "idle"), "--json")
    assert "installed\nnew\ncopied" in fleet.provider.to("a")[-1].tool_output
    assert [[file["path"] for file in leg["files"]] for leg in ran.json["legs"][:2]] == [["word.txt"], []]
    assert "through Redis" in ran.err


def test_model_text_is_exact_in_a_pipe_and_inert_in_reports(council, fleet):
    fleet.models.update(a=turns(calls(HOSTILE), says(HOSTILE)), b=says("plain"), arbiter=prefers("over"))
    asked = council("ask", HOSTILE, *roster("a", "b"))
    assert asked.out.decode() == f"{HOSTILE}\n"
    reports = [council(*each).out.decode() for each in (["show"], ["show", "--transcript"], ["jobs"])]
    assert all("[bold]x[/nope]" in report for report in reports)
    assert not set("\x1b\x07\r\x9b") & set(asked.err + "".join(reports))


def test_ask_reads_a_repository_only_when_given_one(council, fleet):
    fleet.models.update(a=turns(calls("read", path="word.txt"), says("It is wrong.")), b=says("No idea."))
    fleet.models.update(arbiter=prefers("wrong"))
    council("ask", "Is it?", *roster("b", "b"))
    assert fleet.provider.to("b")[0].tools == []
    ran = council("ask", "Is it?", "--repo", ".", *roster("a", "b"))
    assert sorted(fleet.provider.to("a")[0].tools) == ["find", "grep", "ls", "read"]
    assert "wrong" in fleet.provider.to("a")[-1].tool_output
    assert (ran.out, "Scripted choice." in ran.err) == (b"It is wrong.\n", True)
    assert "no winning patch" in council("apply", expect=1).err
