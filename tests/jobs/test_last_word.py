"""Following up on a candidate, opening it, committing it and taking it back."""

import pytest

from tests.support.fleet import roster
from tests.support.provider import accepts, runs
from tests.support.repos import files_in, fingerprint, git, write

FIRST = "echo right > word.txt; echo one > notes.txt; echo x > scratch.txt"
SECOND = "grep -qx one notes.txt && echo two > notes.txt && rm scratch.txt"


@pytest.fixture
def first(council, fleet):
    fleet.models.update(good=runs(FIRST), bad=runs("echo worse > word.txt"), arbiter=accepts)
    ran = council("compete", "Fix the word.", "--verify", "sh check.sh", *roster("good", "bad"), "--json")
    return ran.json["id"]


def test_a_follow_up_inherits_the_job_and_applies_with_or_without_it(council, fleet, repo, first):
    before = files_in(repo)
    council("apply")
    with_first = files_in(repo)
    fleet.models.update(good=runs(SECOND))
    job = council("compete", "--from", first[:8], "Count to two.", "--json").json
    assert (job["follows"], [leg["verified"] for leg in job["legs"][:2]]) == (first, [True, False])
    assert all(words in fleet.provider.to("good")[-1].text for words in ("Fix the word.", "Count to two."))

    wanted = before | {"word.txt": b"right\n", "notes.txt": b"two\n"}
    assert council("apply", "--json").json["applied"] == ["notes.txt", "scratch.txt"]
    assert files_in(repo) == wanted
    council("apply", "--undo")
    assert files_in(repo) == with_first
    assert first in council("apply", "--undo", expect=1).err
    council("apply", "--undo", first)
    assert files_in(repo) == before
    council("apply")
    assert files_in(repo) == wanted


def test_flags_outrank_the_earlier_job_and_a_chain_applies_over_its_first_link(council, fleet, repo, first):
    fleet.models.update(other=runs("echo worst > word.txt"))
    flags = ("--verify", "grep -q wors word.txt", *roster("other", "other", judge=None))
    second = council("compete", "--from", f"{first}:operator-2", "Go on.", *flags, "--json").json
    assert (second["verified"], second["legs"][0]["attempts"][0]["model"]) == (True, "openai/other")
    fleet.models.update(other=runs("echo worsted > word.txt"))
    council("apply", first, "--leg", "operator-2")
    council("compete", "--from", second["id"], "Go further.", "--apply")
    assert (repo / "word.txt").read_text() == "worsted\n"


def test_a_bad_follow_up_costs_nothing(council, fleet, first):
    asked = len(fleet.provider.requests)
    for words, named in [
        (("compete", "--from", f"{first}:nobody", "More."), "operator-1"),
        (("compete", "--from", "", "More."), "no job"),
        (("compete", "--from", first, " "), "empty"),
        (("compete", "--from", first, "More.", "--ref", "HEAD"), "--ref"),
    ]:
        assert named in council(*words, expect=1).err
    assert len(fleet.provider.requests) == asked


def test_undo_takes_back_a_leg_and_gc_forgets_it(council, repo, first, council_home):
    before = fingerprint(repo)
    council("apply", "--undo", expect=1)
    assert fingerprint(repo) == before
    council("apply", "--leg", "operator-2")
    council("apply", "--undo", "--leg", "operator-1", expect=1)
    assert council("apply", "--undo", "--json").json["undone"] == ["word.txt"]
    assert git(repo, "status", "--porcelain") == ""

    council("apply")
    write(repo, {"word.txt": "wrong\n", "notes.txt": None, "scratch.txt": None})
    council("apply", "--undo", expect=1)
    council("apply")
    assert list(council_home.glob("state/applied/*/*"))
    council("gc", "--older-than", "0s")
    assert not list(council_home.glob("state/applied/*/*"))


def test_a_candidate_opens_in_a_folder_and_goes_on_a_branch(council, client, repo, first, tmp_path):
    before = fingerprint(repo)
    council("checkout", first, tmp_path / "won")
    assert git(tmp_path / "won", "diff", "--name-only").split() == ["notes.txt", "scratch.txt", "word.txt"]
    assert "+worse" in git(client.checkout(":operator-2", "../lost"), "diff")
    assert "not an empty folder" in council("checkout", first, repo, expect=1).err
    assert fingerprint(repo) == before

    commits = council("apply", "--branch", "fix/word", "--json").json["commits"]
    assert git(repo, "rev-list", "main..fix/word").split() == commits
    assert git(repo, "log", "-1", "--format=%B", "fix/word") == f"Fix the word.\n\nCouncil-Job: {first}\n\n"
    council("apply", "--branch", "other", "--undo", expect=1)
