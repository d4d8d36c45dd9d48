"""Follows a worktree's files with an index that the member cannot write."""

import os
from pathlib import Path

from council.records.failure import Failure
from council.records.project import Patch
from council.repo.checkout import some
from council.repo.folders import file_size
from council.repo.private import PrivateRepo
from workers.errors import AttemptFailed
from workers.workspace.diff import patch_between
from workers.workspace.setup_changes import SetupChanges

MAX_CHANGED_BYTES = 128 * 1024 * 1024
MAX_CHANGED_FILES = 20_000

# Virtualenvs and build caches (cargo's `target`, for one) can have any name, but mark themselves.
_LITTER_MARKS = ("/pyvenv.cfg", "/CACHEDIR.TAG")
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class Capture:
    def __init__(self, repo: PrivateRepo, base: str, excludes: Path) -> None:
        self._repo = repo
        self._base = base
        self._excludes = excludes
        self._ignored: set[str] = set()
        # Paths that left the index. One that comes back belongs in the patch even if a rule ignores it.
        self._dropped: set[str] = set()
        self._setup: SetupChanges | None = None
        self._patch: Patch | None = None

    def leave_out_changes(self) -> None:
        self._ignored.update(self._untracked())
        git = self._repo.git
        before = git.line("write-tree")
        if self._follow_files():
            self._setup = SetupChanges(self._repo, before, git.line("write-tree"))

    def patch(self) -> Patch:
        if self._follow_files() or self._patch is None:
            tree = self._repo.git.line("write-tree")
            tree = self._setup.taken_out_of(tree) if self._setup else tree
            self._patch = patch_between(self._repo.git, self._base, tree)
        return self._patch

    def _follow_files(self) -> bool:
        """Bring the index up to date. False if it already was."""
        git = self._repo.git
        # Refreshing also ends git's distrust of files written in the same second as the index.
        git.run("update-index", "-q", "--ignore-missing", "--refresh")
        changed = git.records("diff-files", "-z", "--name-only")
        self._dropped.update(changed)
        # Forgetting first lets a folder, a file and a symlink take each other's places.
        self._repo.forget(changed)
        sizes = {path: file_size(git.folder, path) for path in {*self._dropped, *self._new_files()}}
        present = {path: size for path, size in sizes.items() if size is not None}
        if not (changed or present):
            return False
        self._patch = None
        _check_size(present)
        self._repo.add(sorted(present))
        self._dropped.difference_update(present)
        return True

    def _untracked(self) -> list[str]:
        listed = self._repo.git.records("ls-files", "-z", "--others", f"--exclude-from={self._excludes}")
        marked = tuple(path.rpartition("/")[0] + "/" for path in listed if path.endswith(_LITTER_MARKS))
        return [path for path in listed if path not in self._ignored and not path.startswith(marked)]

    def _new_files(self) -> list[str]:
        git, entered = self._repo.git, set[str]()
        while True:
            listed = self._untracked()
            nested = {path for path in listed if path.endswith("/")} - entered
            if not nested:
                break
            # Git lists a nested repository as "folder/", and looks inside only if the index has a file there.
            entries = (f"100644 {_EMPTY_BLOB}\t{folder}.council-placeholder" for folder in nested)
            git.feed("update-index", "-z", "--index-info", records=entries)
            entered |= nested
        self._repo.forget(f"{folder}.council-placeholder" for folder in entered)
        files = ((path, git.folder / path) for path in listed)
        return [path for path, file in files if os.access(file, os.R_OK) or file.is_symlink()]


def _check_size(sizes: dict[str, int]) -> None:
    if len(sizes) > MAX_CHANGED_FILES or sum(sizes.values()) > MAX_CHANGED_BYTES:
        largest = sorted(sizes, key=sizes.__getitem__)[-3:]
        raise AttemptFailed(
            Failure.AGENT,
            f"The changed files pass the limit of {MAX_CHANGED_BYTES >> 20} MiB or {MAX_CHANGED_FILES:,} "
            f"files. The largest are {some(largest)}.",
        )
