"""Private worktrees of a snapshot.

Under a worker's root:

    caches/NAME/            fetched snapshots of one repository
    worktrees/OWNER/        locked for as long as the process that made it lives
        ID/tree             the files, with the member's own .git
        ID/scratch          for the shell
        ID/objects          the snapshot, which both git directories borrow
        ID/capture          the git directory that patches are read with
"""

import os
import secrets
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from council.errors import CouncilError
from council.records.failure import Failure
from council.records.project import Blobs, CopiedFile, Overlay, Patch, Project, Snapshot
from council.repo.delivery.carrying import carry
from council.repo.edits import write_edits
from council.repo.folders import expire_caches, lock_for, remove_folder, stays_inside, unlocked_folders
from council.repo.git import Git, GitError
from council.repo.packs import get_chunks
from council.repo.private import PrivateRepo, finish_git_directory
from council.store.connection import StoreUnavailable
from workers.errors import AttemptFailed
from workers.workspace.cache import link_snapshot
from workers.workspace.capture import Capture
from workers.workspace.conventions import Conventions, read_conventions
from workers.workspace.excludes import exclude_rules
from workers.workspace.overlays import overlaid_tree

_NO_PATCH = Patch()
_MEMBER_CONFIG = "[user]\nname = council\nemail = council@localhost\n[gc]\nauto = 0\n"


class Worktree:
    def __init__(self, folder: Path, base: str) -> None:
        self.path = folder / "tree"
        self.scratch = folder / "scratch"
        self._folder = folder
        self._base = base
        self._objects = folder / "objects"
        self._repo = PrivateRepo(folder / "capture", self.path)
        self._excludes = self._repo.path / "info" / "exclude"
        self._capture = Capture(self._repo, base, self._excludes)
        self._capturing = threading.Lock()

    @property
    def readable(self) -> tuple[Path, ...]:
        """What the member's git needs to read outside the worktree."""
        return (self._objects,)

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

    def merge(self, start: Patch, end: Patch) -> list[str]:
        """Carry the change between two trees into the files, or else return the conflicts."""
        with self._capturing, _as_failure("merge a patch"):
            trees = [
                self._repo.patched_tree(self._base, each.text) if each else self._base
                for each in (start, end)
            ]
            edits, conflicts = carry(self.path, self._repo, *trees)
            if edits and not conflicts:
                write_edits(self.path, edits)
        return conflicts

    def remove(self) -> None:
        with self._capturing:
            remove_folder(self._folder)

    def _fill(
        self, caches: Path, project: Project, patch: Patch, overlays: Sequence[Overlay], blobs: Blobs
    ) -> None:
        base = project.snapshot.commit
        self.path.mkdir(parents=True)
        self.scratch.mkdir()
        link_snapshot(caches, project.snapshot, blobs, self._objects)
        self._repo.create(borrow=self._objects)
        self._repo.git.run("read-tree", "--reset", "-u", base)
        self._excludes.write_bytes(exclude_rules(self._repo, project))
        self._give_member_git(base)
        if patch or overlays:
            self._repo.git.run("read-tree", "--reset", "-u", overlaid_tree(self._repo, base, patch, overlays))
        for file in project.copies:
            self._place(file, blobs)

    def _give_member_git(self, base: str) -> None:
        Git(self.path).run("init", "--quiet", "--template=", "--initial-branch=main", "--object-format=sha1")
        own = self.path / ".git"
        finish_git_directory(own, borrow=self._objects)
        (own / "refs" / "heads" / "main").write_text(f"{base}\n")
        with (own / "config").open("a") as config:
            config.write(_MEMBER_CONFIG)
        shutil.copy2(self._repo.path / "index", own / "index")
        shutil.copy(self._excludes, own / "info" / "exclude")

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
        self, project: Project, patch: Patch = _NO_PATCH, overlays: Sequence[Overlay] = ()
    ) -> Worktree:
        """A worktree of the snapshot, with `patch` and then `overlays` as uncommitted changes."""
        worktree = Worktree(self._own / secrets.token_hex(6), project.snapshot.commit)
        try:
            with _as_failure("make a worktree"):
                worktree._fill(self._caches, project, patch, overlays, self._blobs)
        except BaseException:
            worktree.remove()
            raise
        return worktree

    def _conventions(self, snapshot: Snapshot) -> Conventions:
        folder = self._own / secrets.token_hex(6)
        try:
            with _as_failure("read the repository's conventions"):
                link_snapshot(self._caches, snapshot, self._blobs, folder / "objects")
                repo = PrivateRepo(folder / "git")
                repo.create(borrow=folder / "objects")
                return read_conventions(repo, snapshot.commit)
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
