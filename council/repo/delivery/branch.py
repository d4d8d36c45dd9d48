"""Commits patches to a new branch of the user's repository, on an index and files of our own."""

import os
import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from council.errors import CouncilError, ExitCode
from council.records.project import Blobs, Patch, Snapshot
from council.repo.checkout import Stored, head_of, list_commit, reading
from council.repo.delivery.three_way import merge_into, tree_reached
from council.repo.edits import Files, read_file, write_edits
from council.repo.git import Git, GitError
from council.repo.packs import unpacked
from council.repo.private import PrivateRepo
from council.text import some

# With any of these on, git would leave files out of our index, or write part of it into theirs.
_SWITCHED_OFF = ("core.sparseCheckout", "index.sparse", "core.splitIndex", "core.safecrlf")
_PLAIN_INDEX = (*(f"{name}=false" for name in _SWITCHED_OFF), "core.fileMode=true")
_STAND_IN = {"NAME": "council", "EMAIL": "council@localhost"}
_ROLES = ("AUTHOR", "COMMITTER")


@dataclass(frozen=True)
class Branch:
    """The commits that were made for a new branch."""

    commits: list[str]
    """Oldest first."""
    notices: list[str]
    """What the user should know of it, for stderr."""


@dataclass(frozen=True)
class TaskFileUpdate:
    """How each commit ticks the task file, if HEAD holds it. The patches may not change that file."""

    path: str
    after: Callable[[int, bytes], bytes]
    """From a step's index and the file's content to its content after that step."""


def commit_to_branch(
    root: Path,
    name: str,
    snapshot: Snapshot,
    steps: Sequence[tuple[str, Patch]],
    blobs: Blobs,
    *,
    builds_on: Sequence[Patch] = (),
    task_update: TaskFileUpdate | None = None,
) -> Branch:
    """Make a branch from HEAD with one commit for each (message, patch). Each patch includes those before.

    Only the patches' own changes are committed, never what else the snapshot held.
    """
    try:
        _check_name(reading(root), name)
        with unpacked(snapshot, blobs) as repo, tempfile.TemporaryDirectory(prefix="council-") as scratch:
            stage = _Stage(root, Path(scratch).resolve())
            patches = [*builds_on, *(patch for _, patch in steps)]
            trees = [repo.patched_tree(snapshot.commit, patch.text) for patch in patches]
            stage.export({path for tree in trees for path in repo.changed_entries(snapshot.commit, tree)})
            differing = stage.differences_from(repo, snapshot.commit)
            start = tree_reached(stage.files, repo, snapshot.commit, builds_on)
            staged = _stage_each(stage, repo, start, trees[len(builds_on) :], task_update)
        identity, notices = _identity(root)
        git = Git(root, identity, user_config=True)
        commits: list[str] = []
        for (message, _), tree in zip(steps, staged, strict=True):
            parent = commits[-1] if commits else stage.head
            follows = ("-p", parent) if parent else ()
            commits.append(git.line("commit-tree", "--no-gpg-sign", *follows, tree, stdin=message.encode()))
        # The empty old value makes git refuse a branch that has appeared meanwhile.
        git.run("update-ref", "-m", "council apply", f"refs/heads/{name}", commits[-1], "")
    except (GitError, OSError) as error:
        raise CouncilError(f"Could not make the branch {name!r} in {root}: {error}") from error
    if differing:
        notices.append(
            f"The job's snapshot differs from HEAD in {some(differing)}, by uncommitted work or later "
            "commits. The branch holds HEAD and the patch alone, and nothing was run on that."
        )
    return Branch(commits, notices)


class _Stage:
    """HEAD in a spare index, with a few of its files on disk as the user's checkout would have them."""

    def __init__(self, root: Path, scratch: Path) -> None:
        user = reading(root)
        self.files = scratch / "files"
        self.files.mkdir()
        self.head = head_of(root)
        listing = list_commit(root, self.head) if self.head else None
        self._stored: dict[str, Stored] = {file.path: file for file in listing.stored} if listing else {}
        self._submodules = tuple(f"{path}/" for path in listing.left_out) if listing else ()
        places = {
            "GIT_DIR": user.line("rev-parse", "--absolute-git-dir"),
            "GIT_INDEX_FILE": str(scratch / "index"),
            "GIT_WORK_TREE": str(self.files),
        }
        self._git = Git(self.files, places, user_config=True)
        self._plain = [word for setting in _PLAIN_INDEX for word in ("-c", setting)]
        self._git.run(*self._plain, "read-tree", "--no-recurse-submodules", self.head or "--empty")

    def export(self, paths: Collection[str]) -> None:
        if inside := [path for path in paths if path.startswith(self._submodules)]:
            raise CouncilError(
                f"The patch changes {some(inside)} in a submodule, which a commit here cannot hold. "
                "Use `council apply` without --branch.",
                ExitCode.NEEDS_PERSON,
            )
        held = (path for path in paths if path in self._stored)
        self._git.feed(*self._plain, "checkout-index", "--force", "-z", "--stdin", records=held)

    def ticked_file(self, task_update: TaskFileUpdate, step: int) -> Files:
        if task_update.path not in self._stored:
            return {}
        self.export([task_update.path])
        file = read_file(self.files, task_update.path)
        return (
            {task_update.path: file._replace(content=task_update.after(step, file.content))} if file else {}
        )

    def differences_from(self, repo: PrivateRepo, commit: str) -> set[str]:
        listed = (record.split("\t", 1) for record in repo.git.records("ls-tree", "-r", "-z", commit))
        ids = {path: entry.split()[2] for entry, path in listed if not path.startswith(self._submodules)}
        # Where git converts line endings, equal files have different ids.
        suspects = [path for path, file in self._stored.items() if ids.get(path, file.id) != file.id]
        self.export(suspects)
        contents = zip(suspects, repo.read_blobs([ids[path] for path in suspects]), strict=True)
        changed = {
            path for path, data in contents if (file := read_file(self.files, path)) and file.content != data
        }
        return changed | (ids.keys() ^ self._stored.keys())

    def tree_with(self, edits: Files) -> str:
        write_edits(self.files, edits)
        for action, wanted in (("--force-remove", False), ("--add", True)):
            paths = (path for path, file in edits.items() if bool(file) is wanted)
            self._git.feed(*self._plain, "update-index", action, "-z", "--stdin", records=paths)
        return self._git.line(*self._plain, "write-tree", "--missing-ok")  # A partial clone lacks some.


def _stage_each(
    stage: _Stage, repo: PrivateRepo, start: str, ends: Sequence[str], task_update: TaskFileUpdate | None
) -> list[str]:
    """The trees to commit, in the user's repository."""
    staged, changed = [], False
    for step, (before, after) in enumerate(zip([start, *ends], ends, strict=False)):
        edits, conflicts = merge_into(stage.files, repo, before, after).sparing(
            task_update.path if task_update else None
        )
        if conflicts:
            raise CouncilError(
                f"The patch conflicts with HEAD in {some(conflicts, limit=50)}: it builds on uncommitted "
                "work there, or later commits changed the same lines. No branch was made. Commit that work "
                "first, or use `council apply` without --branch.",
                ExitCode.NEEDS_PERSON,
            )
        staged.append(
            stage.tree_with({**edits, **(stage.ticked_file(task_update, step) if task_update else {})})
        )
        changed |= bool(edits)
    if not changed:
        raise CouncilError("The patch changes nothing in HEAD, so no branch was made.")
    return staged


def _check_name(git: Git, name: str) -> None:
    ref = f"refs/heads/{name}"
    well_formed = name.isprintable() and _ask(git, "check-ref-format", ref) is not None
    if not well_formed or name.startswith("-") or name in ("HEAD", "@"):
        raise CouncilError(f"--branch {name!r} is not a name that git allows. Try one such as fix/parser.")
    # Before the first commit, the current branch has no ref yet.
    if _ask(git, "show-ref", "--verify", ref) or _ask(git, "symbolic-ref", "--quiet", "HEAD") == ref:
        raise CouncilError(f"--branch: {name!r} already exists. Name a new branch.")


def _identity(root: Path) -> tuple[dict[str, str], list[str]]:
    """The variables that name who commits, and a notice if git does not know the user."""
    names = [f"GIT_{role}_{part}" for role in _ROLES for part in (*_STAND_IN, "DATE")]
    own = {name: os.environ[name] for name in names if name in os.environ}
    if all(_ask(Git(root, own, user_config=True), "var", f"GIT_{role}_IDENT") for role in _ROLES):
        return own, []
    stand_in = {f"GIT_{role}_{part}": value for role in _ROLES for part, value in _STAND_IN.items()}
    return stand_in, ["Git has no user.name and user.email for you, so the author is council@localhost."]


def _ask(git: Git, *question: str) -> str | None:
    """Git's answer, or None where it says no."""
    try:
        return git.line(*question)
    except GitError as error:
        if error.status is None:
            raise
        return None
