"""The commits and tags that members and checks see, and those that they must not."""

import os

import pytest

from council.records.project import Project
from council.repo import history
from council.repo.snapshot import take_snapshot
from tests.support.repos import commit, fingerprint, git, write
from workers.workspace.worktree import Worktrees


def log(root, *options):
    return git(root, "log", "--format=%H", *options).split()


def everything_in(worktree):
    return git(worktree.path, "cat-file", "--batch-all-objects", "--batch")


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_worktree_has_the_users_own_commits_and_tags(start, tmp_path, object_format):
    git(tmp_path, "init", "-q", f"--object-format={object_format}", root := tmp_path / "own")
    commit(root, {"a": "1\n", ".gitignore": "*.log\n"})
    git(root, "tag", "-a", "-m", "First", "v1")
    git(root, "tag", "-a", "-m", "Of a tag", "nested", "v1")
    git(root, "tag", "-d", "v1")
    commit(root, {"a": "1\n2\n"})
    git(root, "tag", os.fsdecode(b"caf\xe9"))
    commit(root, {"b": "b\n"})
    before = fingerprint(root)
    _, worktree = start(root)
    assert fingerprint(root) == before
    for question in ("describe --tags --dirty", "log -p", "blame a", "show-ref --tags", "fsck --no-dangling"):
        assert git(worktree.path, *question.split()) == git(root, *question.split())
    write(worktree.path, {"n.log": "x"})
    git(worktree.path, "add", "-f", "n.log")
    assert [file.path for file in worktree.patch().files] == ["n.log"]


def test_uncommitted_work_is_one_more_commit(repo, start):
    write(repo, {"a": "dirty\n", "new": "x"})
    _, worktree = start(repo)
    assert log(worktree.path)[1:] == log(repo)
    assert git(worktree.path, "diff", "--name-only", "HEAD~").split() == ["a", "new"]
    assert git(worktree.path, "status", "--porcelain") == ""


def test_only_ancestors_are_seen_even_after_a_job_that_saw_more(repo, start):
    git(repo, "tag", "early")
    git(repo, "checkout", "-qb", "other")
    commit(repo, {"a": "SECRET answer"})
    git(repo, "tag", "-a", "-m", "SECRET tag", "late")
    git(repo, "notes", "add", "-m", "SECRET note", "main")
    write(repo, {"a": "SECRET stash"})
    git(repo, "stash")
    assert "SECRET answer" in everything_in(start(repo)[1])
    _, worktree = start(repo, ref="main")
    assert "SECRET" not in everything_in(worktree)
    assert git(worktree.path, "for-each-ref", "--format=%(refname:short)").split() == ["main", "early"]


@pytest.mark.parametrize("options", [{"history": False}, {"leave_out": ["hidden"]}])
def test_history_can_be_left_out(repo, start, options):
    commit(repo, {"hidden/test.py": "SECRET"})
    commit(repo, {"hidden/test.py": None})
    project, worktree = start(repo, **options)
    assert project.history is None
    assert "SECRET" not in everything_in(worktree)


def test_history_ends_where_a_commit_holds_local_settings(repo, start, blobs):
    commit(repo, {"d/Council.Local.toml": "SECRET"})
    assert "no history" in take_snapshot(repo, blobs).notices[-1]
    commit(repo, {"d/Council.Local.toml": None})
    commit(repo, {"a": "later"})
    _, worktree = start(repo)
    assert log(worktree.path) == log(repo, "-2")
    assert "SECRET" not in everything_in(worktree)


def test_the_limit_on_commits_keeps_a_merge_of_an_old_branch_whole(repo, start, blobs, monkeypatch):
    git(repo, "tag", "too-old")
    commit(repo)
    git(repo, "branch", "old")
    for number in range(6):
        commit(repo, {"a": f"{number}"})
    merge = git(repo, "commit-tree", "-p", "main", "-p", "old", "-m", "Merge", "main^{tree}").strip()
    monkeypatch.setattr(history, "MAX_HISTORY_COMMITS", 2)
    assert "2 of the commits" in take_snapshot(repo, blobs).notices[-1]
    monkeypatch.setattr(history, "MAX_HISTORY_COMMITS", 3)
    _, worktree = start(repo, ref=merge)
    assert set(log(worktree.path)) == set(git(repo, "rev-parse", merge, "main", "old").split())
    assert git(worktree.path, "tag") == git(worktree.path, "fsck", "--no-dangling") == ""


def test_the_limit_on_bytes_does_not_count_the_snapshot(repo, start, blobs, monkeypatch):
    monkeypatch.setattr(history, "MAX_HISTORY_BYTES", 150_000)
    for _ in range(4):
        commit(repo, {"big": os.urandom(100_000)})
    assert log(start(repo)[1].path) == log(repo, "-2")
    assert blobs.bytes_put < 210_000


@pytest.mark.parametrize(
    ("kind", "commits"), [("--depth=2", 2), ("--filter=blob:none", 3), ("--filter=tree:0", 3)]
)
def test_a_clone_gives_the_history_that_it_has(repo, start, tmp_path, kind, commits):
    git(repo, "config", "uploadpack.allowFilter", "true")
    commit(repo, {"a": "second"})
    git(repo, "tag", "-a", "-m", "Second", "v2")
    commit(repo, {"a": "third"})
    git(repo, "clone", "-q", kind, repo.as_uri(), clone := tmp_path / "clone")
    _, worktree = start(clone)
    assert log(worktree.path) == log(repo)[:commits]
    assert git(worktree.path, "describe") == git(repo, "describe")


def test_a_damaged_history_does_not_stop_the_job(repo, blobs):
    [lost] = log(repo)
    commit(repo)
    commit(repo)
    (repo / ".git/objects" / lost[:2] / lost[2:]).unlink()
    assert "no history" in take_snapshot(repo, blobs).notices[-1]


def test_a_later_job_ships_only_new_commits_and_owns_all_that_it_needs(repo, blobs, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MAX_PACKS", 2)
    for _ in range(2):
        commit(repo, {"big": os.urandom(100_000)})
    take_snapshot(repo, blobs)
    for number in range(3):
        before = blobs.bytes_put
        commit(repo, {"a": f"{number}"})
        project = take_snapshot(repo, blobs).project
        assert blobs.bytes_put - before < 2000
    assert len(project.history.packs) == 2
    for lost in (set(blobs.stored) - set(project.blobs), project.history.packs[0]):
        for digest in lost:
            del blobs.stored[digest]
        project = Project.model_validate_json(take_snapshot(repo, blobs).project.model_dump_json())
        worker = Worktrees(tmp_path / f"worker-{len(lost)}", blobs)
        assert git(worker.create(project).path, "log", "-p") == git(repo, "log", "-p")
        worker.close()
