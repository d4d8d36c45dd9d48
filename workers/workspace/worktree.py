"""Private worktrees of a snapshot.

Under a worker's root:

    caches/NAME/            fetched snapshots of one repository
    worktrees/OWNER/        locked for as long as the process that made it lives
        ID/tree             the files, with the member's own .git
        ID/scratch          for the shell
        ID/objects          the snapshot, which both git directories borrow
        ID/history          if the job has one: what the member's git directory borrows instead
        ID/capture          the git directory that patches are read with
"""

import os
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from council.errors import CouncilError
from council.records.failure import Failure
from council.records.project import Blobs, CopiedFile, Overlay, Patch, Project, Snapshot
from council.records.review import Excerpt
from council.repo.delivery.three_way import merge_into
from council.repo.edits import write_edits
from council.repo.folders import expire_caches, lock_for, remove_folder, stays_inside, unlocked_folders
from council.repo.git import Git, GitError
from council.repo.packs import get_chunks
from council.repo.private import PrivateRepo
from council.store.connection import StoreUnavailable
from council.text import path_as_text
from workers.errors import AttemptFailed
from workers.workspace.cache import link_history, link_snapshot
from workers.workspace.capture import Capture
from workers.workspace.conventions import Conventions, read_conventions
from workers.workspace.excerpts import read_excerpts
from workers.workspace.excludes import own_rules
from workers.workspace.member_git import MemberGit

NO_PROJECT = Project(snapshot=Snapshot(commit="", packs=()), checkout=os.devnull)
"""Stands for the repository of a job that has none."""
_NO_PATCH = Patch()


class Worktree:
    """One leg's own copy of the files."""

    def __init__(self, folder: Path, project: Project) -> None:
        self.path = folder / "tree"
        self.scratch = folder / "scratch"
        self._folder = folder
        self._base = project.snapshot.commit
        self._objects = folder / "objects"
        # Apart, as more objects would lengthen the ids in a patch, whose text must depend on the files alone.
        self._members_objects = folder / "history" if project.history else self._objects
        self._repo = PrivateRepo(folder / "capture", self.path)
        self._member_git = MemberGit(self._repo, project.history)
        self._excludes = self._repo.path / "info" / "exclude"
        self._capture = Capture(self._repo, self._base, self._excludes, self._member_git)
        self._capturing = threading.Lock()

    @property
    def readable(self) -> tuple[Path, ...]:
        """What the member's git needs to read outside the worktree."""
        return (self._members_objects,)

    def leave_out_changes(self) -> None:
        """Keep what the set-up has added or changed out of every patch."""
        with self._capturing, _as_failure("read the worktree"):
            self._capture.leave_out_changes()

    def ignore(self, patterns: Sequence[str]) -> None:
        """Keep new files that match out of every patch."""
        with self._capturing, _as_failure("read the worktree"), self._excludes.open("ab") as rules:
            rules.write("".join(f"{pattern}\n" for pattern in patterns).encode())

    def patch(self) -> Patch:
        """Every change since the snapshot."""
        with self._capturing, _as_failure("read the patch"):
            self.path.mkdir(exist_ok=True)  # Without a sandbox, a member can remove even this.
            return self._capture.patch()

    def left_out(self) -> list[str]:
        """The new files, and folders of them, that ignore rules kept out of the latest patch."""
        with self._capturing, _as_failure("read the worktree"):
            return self._capture.left_out()

    def merge(self, start: Patch, end: Patch) -> list[str]:
        """Carry the change between two trees into the files, or else return the conflicts."""
        with self._capturing, _as_failure("merge a patch"):
            trees = [
                self._repo.patched_tree(self._base, each.text) if each else self._base
                for each in (start, end)
            ]
            edits, conflicts = merge_into(self.path, self._repo, *trees)
            if edits and not conflicts:
                write_edits(self.path, edits)
        return conflicts

    def remove(self) -> None:
        with self._capturing:
            remove_folder(self._folder)

    def _fill(
        self,
        caches: Path,
        project: Project,
        patch: Patch,
        overlays: Sequence[Overlay],
        blobs: Blobs,
        committed: bool,
    ) -> None:
        base = tree = self._base
        self.path.mkdir(parents=True)
        self.scratch.mkdir()
        link_snapshot(caches, project.snapshot, blobs, self._objects)
        self._repo.create(borrow=self._objects)
        self._repo.git.run("read-tree", "--reset", "-u", base)
        self._excludes.write_bytes(own_rules(project))
        self._capture.note_rules()
        tags = b""
        if history := project.history:
            tags = link_history(caches, project.snapshot, history, blobs, self._members_objects)
            if history.object_format == "sha1":
                link_snapshot(caches, project.snapshot, blobs, self._members_objects)
        self._member_git.create(base, self._members_objects, tags, self._excludes)
        if patch or overlays:
            tree = overlaid_tree(self._repo, base, patch, overlays)
            self._repo.git.run("read-tree", "--reset", "-u", tree)
        if committed:
            self._member_git.commit_change(base, tree)
        for file in project.copies:
            self._place(file, blobs)

    def _place(self, file: CopiedFile, blobs: Blobs) -> None:
        target = self.path / file.path
        if not stays_inside(self.path, file.path):
            raise AttemptFailed(
                Failure.AGENT, f"The copied file {file.path!r} would land outside the worktree."
            )
        # With --ref, the snapshot may have its own file of that name.
        if not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(get_chunks(file.chunks, blobs))
            target.chmod(0o755 if file.executable else 0o644)


class EmptyWorktree(Worktree):
    """An empty repository, for an outside agent whose job has none. Nothing that it writes is kept."""

    @property
    def readable(self) -> tuple[Path, ...]:
        return ()

    def ignore(self, patterns: Sequence[str]) -> None:
        pass

    def patch(self) -> Patch:
        return _NO_PATCH

    def left_out(self) -> list[str]:
        return []

    def _fill(self, *_: object) -> None:
        self.path.mkdir(parents=True)
        self.scratch.mkdir()
        Git(self.path).run("init", "--template=")  # Some agents refuse to start outside a repository.


class Worktrees:
    """Makes worktrees under `root`, which threads and other workers may share."""

    def __init__(self, root: Path, blobs: Blobs) -> None:
        self._caches = root.resolve() / "caches"
        self._own = root.resolve() / "worktrees" / secrets.token_hex(4)
        self._blobs = blobs
        self.conventions = lru_cache(maxsize=16)(self._conventions)
        with _as_failure("make a folder for worktrees"):
            self._own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._alive = lock_for(self._own)
            self._alive.acquire()
            self._own.mkdir()

    def create(
        self,
        project: Project,
        patch: Patch = _NO_PATCH,
        overlays: Sequence[Overlay] = (),
        *,
        committed: bool = False,
    ) -> Worktree:
        """A worktree of the snapshot, with `patch` and then `overlays` on it.

        They are uncommitted changes, as a member left them, unless `committed`, as CI would find them.
        """
        kind = EmptyWorktree if project.snapshot == NO_PROJECT.snapshot else Worktree
        worktree = kind(self._own / secrets.token_hex(6), project)
        try:
            with _as_failure("make a worktree"):
                worktree._fill(self._caches, project, patch, overlays, self._blobs, committed)
        except BaseException:
            worktree.remove()
            raise
        return worktree

    def excerpts(self, snapshot: Snapshot, places: Sequence[tuple[str, int]]) -> list[Excerpt | None]:
        with self._reading(snapshot, "read the repository") as repo:
            return read_excerpts(repo, snapshot.commit, places)

    def _conventions(self, snapshot: Snapshot) -> Conventions:
        with self._reading(snapshot, "read the repository's conventions") as repo:
            return read_conventions(repo, snapshot.commit)

    @contextmanager
    def _reading(self, snapshot: Snapshot, action: str) -> Iterator[PrivateRepo]:
        """A git directory with the snapshot's objects, and no files."""
        folder = self._own / secrets.token_hex(6)
        try:
            with _as_failure(action):
                link_snapshot(self._caches, snapshot, self._blobs, folder / "objects")
                repo = PrivateRepo(folder / "git")
                repo.create(borrow=folder / "objects")
                yield repo
        finally:
            remove_folder(folder)

    def tidy(self) -> None:
        """Remove the worktrees of dead processes, and caches that have gone unused."""
        for abandoned in unlocked_folders(self._own.parent):
            _remove_owner(abandoned)
        expire_caches(self._caches)

    def close(self) -> None:
        """Remove every worktree made here."""
        _remove_owner(self._own)
        self._alive.release()


def overlaid_tree(repo: PrivateRepo, base: str, patch: Patch, overlays: Sequence[Overlay]) -> str:
    """The base with the patch and overlays, built in git's index so that no symlink leads a write astray."""

    def tree_of(change: Patch) -> str:
        return repo.patched_tree(base, change.text) if change else base

    tree, git = tree_of(patch), repo.with_index("overlaid")
    for overlay in overlays:
        wanted = set(overlay.paths)
        entries = [
            f"{entry}\t{path}"  # Mode 0 removes the path.
            for path, entry in repo.changed_entries(tree, tree_of(overlay.source)).items()
            if path_as_text(path) in wanted
        ]
        git.run("read-tree", tree)
        git.feed("update-index", "-z", "--index-info", records=entries)
        tree = git.line("write-tree")
    return tree


def _remove_owner(folder: Path) -> None:
    remove_folder(folder)
    Path(lock_for(folder).lock_file).unlink(missing_ok=True)


@contextmanager
def _as_failure(action: str) -> Iterator[None]:
    try:
        yield
    except StoreUnavailable:
        raise  # The caller waits for Redis and tries again.
    except (GitError, OSError, CouncilError) as error:
        full = "No space left" in str(error) or "quota exceeded" in str(error)
        cause = "the worker's disk is full" if full else str(error)
        raise AttemptFailed(Failure.INFRASTRUCTURE, f"Could not {action}: {cause}") from error
