"""Undoing, follow-ups, branches and folders, on real repositories."""

import os

import pytest

from council.errors import CouncilError, ExitCode
from council.repo.delivery.apply import apply_patch, take_back
from council.repo.delivery.branch import commit_to_branch
from council.repo.delivery.folder import open_in_folder
from council.repo.delivery.receipts import receipts
from tests.support.repos import commit, files_in, fingerprint, git, make_repo, write

TEXT = "1\n2\n3\n4\n5\n"
ODD = {"a": None, "z": TEXT.replace("1", "9"), "d/b": None, "[n]ew *": b"\xff\0", "e/crlf": "x\r\n"}


@pytest.fixture(autouse=True)
def no_git_config(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in [name for name in os.environ if name.startswith(("GIT_AUTHOR", "GIT_COMMITTER"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def patches(start):
    """A snapshot of the repository, and the patch after each of several changes."""

    def make(root, *changes):
        project, worktree = start(root)
        return project.snapshot, [write(worktree.path, change) or worktree.patch() for change in changes]

    return make


def test_undo_keeps_edits_from_before_and_after_the_apply(repo, blobs, patches):
    snapshot, [patch] = patches(repo, ODD | {"same": "mine too"})
    write(repo, {"same": "mine too"})
    before = files_in(repo), fingerprint(repo / ".git")
    apply_patch(repo, snapshot, patch, blobs, job_id="a1")
    write(repo, {"z": "9\n2\n3\n4\n0\n"})
    take_back(repo, *receipts(repo))
    assert (files_in(repo), fingerprint(repo / ".git")) == (before[0] | {"a": b"1\n2\n3\n4\n0\n"}, before[1])
    assert receipts(repo) == []


def test_undo_removes_new_files_with_their_folders(repo, blobs, patches):
    snapshot, [patch] = patches(repo, {"n/.gitignore": "*.log\n", "n/e/w": "new"})
    apply_patch(repo, snapshot, patch, blobs, job_id="a1")
    assert take_back(repo, *receipts(repo)) == ["n/.gitignore", "n/e/w"]
    assert not (repo / "n").exists()


@pytest.mark.parametrize("path", ["a", "new"])
def test_an_undo_that_conflicts_changes_nothing(repo, blobs, patches, path):
    snapshot, [patch] = patches(repo, {"a": "theirs", "new": "theirs", "d/b": None})
    apply_patch(repo, snapshot, patch, blobs, job_id="a1")
    write(repo, {path: "mine"})
    before = fingerprint(repo)
    with pytest.raises(CouncilError, match=f"'{path}'") as raised:
        take_back(repo, *receipts(repo))
    assert (raised.value.exit_code, fingerprint(repo)) == (ExitCode.NEEDS_PERSON, before)
    assert len(receipts(repo)) == 1


def test_a_follow_up_applies_over_part_of_the_patch_before_it(repo, blobs, patches):
    snapshot, [first, second] = patches(repo, {"a": "one", "d/b": "c", "x": "x"}, {"a": "two", "x": None})
    wanted = files_in(repo) | {"a": b"two", "d/b": b"c"}
    git(repo, "apply", "--exclude=d/b", stdin=first.text)
    apply_patch(repo, snapshot, second, blobs, builds_on=[first])
    assert files_in(repo) == wanted


def test_an_edit_to_the_earlier_patchs_lines_stays_only_if_that_was_applied(repo, blobs, patches):
    snapshot, [first, second] = patches(repo, {"a": "one"}, {"d/b": "two"})
    write(repo, {"a": "mine"})
    with pytest.raises(CouncilError, match="'a'"):
        apply_patch(repo, snapshot, second, blobs, builds_on=[first])
    write(repo, {"a": TEXT})
    apply_patch(repo, snapshot, first, blobs, job_id="a1")
    write(repo, {"a": "mine"})
    assert apply_patch(repo, snapshot, second, blobs, builds_on=[first]) == ["d/b"]


def test_a_folder_has_the_tree_and_its_diff_is_the_patch(repo, blobs, start, tmp_path):
    project, worktree = start(repo)
    write(worktree.path, ODD)
    (worktree.path / "link").symlink_to("z")
    open_in_folder(folder := tmp_path / "new" / "look", project.snapshot, worktree.patch(), blobs)
    git(folder, "fsck", "--strict")
    git(repo, "apply", stdin=git(folder, "diff", "--binary"))
    assert files_in(repo) == files_in(folder) == files_in(worktree.path)


def test_a_branch_has_a_commit_a_step_and_none_of_the_users_work(repo, blobs, patches):
    for setting in ("user.name=Ada", "user.email=a@x.invalid", "commit.gpgSign=true", "core.splitIndex=true"):
        git(repo, "config", *setting.split("="))
    write(repo, {"a": TEXT.replace("5", "0"), "private": "x", ".git/hooks/reference-transaction": "exit 1"})
    (repo / ".git/hooks/reference-transaction").chmod(0o755)
    snapshot, made = patches(repo, {"a": "9\n2\n3\n4\n0\n"}, {"d/b": None, "n": "n"})
    before = fingerprint(repo)
    branch = commit_to_branch(repo, "work", snapshot, list(zip(["One", "Two"], made, strict=True)), blobs)

    log = git(repo, "log", "--format=%s %an", "--name-only", "main..work")
    assert log.split() == ["Two", "Ada", "d/b", "n", "One", "Ada", "a"]
    assert git(repo, "show", "work:a") == TEXT.replace("1", "9")
    assert "'a', 'private'" in branch.notices[0]
    touched = {path for path, times in fingerprint(repo).items() if before.get(path) != times}
    assert {path.relative_to(repo / ".git").parts[0] for path in touched} == {"objects", "refs", "logs"}


def test_a_patch_that_needs_uncommitted_work_makes_no_branch(repo, blobs, patches):
    write(repo, {"draft": "mine"})
    snapshot, [patch] = patches(repo, {"draft": "theirs", "n": "n"})
    before = fingerprint(repo)
    with pytest.raises(CouncilError, match=r"'draft'.*uncommitted"):
        commit_to_branch(repo, "work", snapshot, [("One", patch)], blobs)
    for name in ("main", "", "a b", "-x", "HEAD", "@{-1}", "x\0"):
        with pytest.raises(CouncilError, match="--branch"):
            commit_to_branch(repo, name, snapshot, [("One", patch)], blobs)
    assert fingerprint(repo) == before


def test_a_branch_stores_files_as_the_users_git_would(repo, blobs, patches):
    git(repo, "config", "core.autocrlf", "true")
    git(repo, "config", "user.useConfigOnly", "true")
    for way in ("clean", "smudge"):
        git(repo, "config", f"filter.turn.{way}", "tr a-z n-za-m")
    commit(repo, {".gitattributes": "secret filter=turn -text\n", "secret": "abc\n"})
    write(repo, dict.fromkeys(files_in(repo)))
    git(repo, "checkout", ".")
    snapshot, [patch] = patches(repo, {"d/b": "c\r\n", "secret": "abcd\n"})
    [notice] = commit_to_branch(repo, "work", snapshot, [("One", patch)], blobs).notices
    assert git(repo, "show", "work:d/b", "work:secret") == "c\nnopq\n"
    assert "user.name" in notice


def test_a_branch_in_a_sparse_checkout_keeps_the_rest_of_the_tree(repo, blobs, patches):
    commit(repo, {"e/f": "f"})
    git(repo, "sparse-checkout", "set", "--sparse-index", "e")
    snapshot, [patch] = patches(repo, {"d/b": "c\n"})
    commit_to_branch(repo, "work", snapshot, [("One", patch)], blobs)
    assert git(repo, "diff", "--name-status", "main", "work") == "M\td/b\n"


def test_a_branch_before_the_first_commit_is_not_the_current_one(tmp_path, blobs, patches):
    repo = make_repo(tmp_path / "new")
    snapshot, [patch] = patches(repo, {"n": "n"})
    with pytest.raises(CouncilError, match="exists"):
        commit_to_branch(repo, "main", snapshot, [("One", patch)], blobs)
    commit_to_branch(repo, "work", snapshot, [("One", patch)], blobs)
    assert git(repo, "show", "work:n") == "n"
