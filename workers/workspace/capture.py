"""Follows a worktree's files with an index that the member cannot write."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, filterfalse
from pathlib import Path

from council.records.failure import Failure
from council.records.project import Patch
from council.repo.folders import file_size
from council.repo.private import PrivateRepo
from council.text import some
from workers.errors import AttemptFailed
from workers.workspace.diff import patch_between
from workers.workspace.excludes import repository_rules
from workers.workspace.member_git import MemberGit
from workers.workspace.setup_changes import SetupChanges

MAX_CHANGED_BYTES = 128 * 1024 * 1024
MAX_CHANGED_FILES = 20_000

# Virtualenvs and build caches (cargo's `target`, for one) can have any name, but mark themselves.
_LITTER_MARKS = ("/pyvenv.cfg", "/CACHEDIR.TAG")
_BY_PRODUCT = re.compile(
    r"(^|/)\.(\w*[-_.]?cache|next|turbo)/|\.(o|class|tsbuildinfo)$|(^|/)(coverage|junit)\.xml$"
)
"""Ignored files that are never anyone's work."""
_CROWD = 3
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class Capture:
    """Turns the state of a worktree into a patch."""

    def __init__(self, repo: PrivateRepo, base: str, excludes: Path, member_git: MemberGit) -> None:
        """`excludes` holds the rules that nothing overrides."""
        self._repo = repo
        self._base = base
        self._excludes = excludes
        self._member_git = member_git
        self._snapshot_rules = repo.path / "info" / "snapshot-rules"
        self._made_by_setup: set[str] = set()
        # Paths that left the index. One that comes back belongs in the patch even if a rule ignores it.
        self._dropped: set[str] = set()
        # New files that the snapshot's rules match: those that the member asked for, and the others.
        self._let_in: set[str] = set()
        self._ignored: set[str] = set()
        self._setup: SetupChanges | None = None
        self._patch: Patch | None = None

    def note_rules(self) -> None:
        """Record the ignore rules, while the index is the snapshot. Later ones can only let files in."""
        self._snapshot_rules.write_bytes(repository_rules(self._repo))

    def leave_out_changes(self) -> None:
        self._made_by_setup.update(self._untracked())
        git = self._repo.git
        before = git.line("write-tree")
        self._follow_files()
        if (after := git.line("write-tree")) != before:
            self._setup = SetupChanges(self._repo, before, after)

    def patch(self) -> Patch:
        self._follow_files()
        if self._patch is None:
            tree = self._repo.git.line("write-tree")
            tree = self._setup.taken_out_of(tree) if self._setup else tree
            self._patch = patch_between(self._repo.git, self._base, tree)
        return self._patch

    def left_out(self) -> list[str]:
        """New files that the latest patch lacks. Caches are named only if the member added them."""
        git = self._repo.git
        ignored, staged = set(filterfalse(_BY_PRODUCT.search, self._ignored)), self._member_git.staged()
        if not (ignored or staged):
            return []
        tracked = git.records("ls-files", "-z")
        refused = {path for path in staged.difference(tracked) if file_size(git.folder, path) is not None}
        return _with_folders_for_crowds(ignored | refused, tracked)

    def _follow_files(self) -> None:
        """Bring the index up to date."""
        git = self._repo.git
        # Refreshing also ends git's distrust of files written in the same second as the index.
        git.run("update-index", "-q", "--ignore-missing", "--refresh")
        changed = set(git.records("diff-files", "-z", "--name-only"))
        self._dropped |= changed - self._let_in
        # Forgetting first lets a folder, a file and a symlink take each other's places.
        if stale := changed | self._let_in:
            self._patch, self._let_in = None, set()
            self._repo.forget(stale)
        untracked = self._new_files() - self._dropped
        may_match = untracked and self._snapshot_rules.stat().st_size
        unmatched = self._new_files(self._snapshot_rules) if may_match else untracked
        self._dropped -= self._add(self._dropped | unmatched)
        ignored = untracked - unmatched
        self._let_in = self._add(ignored & self._asked_for()) if ignored else set()
        self._ignored = ignored - self._let_in

    def _asked_for(self) -> set[str]:
        """The files that the member added to its index, or that its own .gitignore files do not match."""
        staged, rules = self._member_git.staged(), repository_rules(self._repo)
        if rules == self._snapshot_rules.read_bytes():
            return staged
        members_rules = self._snapshot_rules.with_name("members-rules")
        members_rules.write_bytes(rules)
        return staged | self._new_files(members_rules)

    def _add(self, paths: set[str]) -> set[str]:
        """Add those that git can store, and return them."""
        root = self._repo.git.folder
        # One of the snapshot's files that cannot be read must fail, and not pass for deleted.
        readable = (
            path
            for path in paths
            if path in self._dropped or os.access(root / path, os.R_OK) or (root / path).is_symlink()
        )
        sizes = {path: size for path in readable if (size := file_size(root, path)) is not None}
        if sizes:
            self._patch = None
            _check_size(sizes)
            self._repo.add(sorted(sizes))
        return set(sizes)

    def _untracked(self, *rules: Path) -> list[str]:
        excludes = (f"--exclude-from={file}" for file in (*rules, self._excludes))  # The last one wins.
        listed = self._repo.git.records("ls-files", "-z", "--others", *excludes)
        marked = tuple(path.rpartition("/")[0] + "/" for path in listed if path.endswith(_LITTER_MARKS))
        return [path for path in listed if path not in self._made_by_setup and not path.startswith(marked)]

    def _new_files(self, *rules: Path) -> set[str]:
        git, entered = self._repo.git, set[str]()
        while True:
            listed = self._untracked(*rules)
            nested = {path for path in listed if path.endswith("/")} - entered
            if not nested:
                break
            # Git lists a nested repository as "folder/", and looks inside only if the index has a file there.
            entries = (f"100644 {_EMPTY_BLOB}\t{folder}.council-placeholder" for folder in nested)
            git.feed("update-index", "-z", "--index-info", records=entries)
            entered |= nested
        self._repo.forget(f"{folder}.council-placeholder" for folder in entered)
        return set(listed)


def _with_folders_for_crowds(paths: set[str], tracked: list[str]) -> list[str]:
    """Name a new folder with many files once, so that a build's output does not bury a source file."""
    known = {folder for path in tracked for folder in _folders(path)}
    groups = defaultdict[str, list[str]](list)
    for path in paths:
        groups[next((folder for folder in _folders(path) if folder not in known), path)].append(path)
    return sorted(name for top, files in groups.items() for name in ([top] if files[_CROWD:] else files))


def _folders(path: str) -> Iterator[str]:
    return accumulate(f"{part}/" for part in path.split("/")[:-1])


def _check_size(sizes: dict[str, int]) -> None:
    if len(sizes) > MAX_CHANGED_FILES or sum(sizes.values()) > MAX_CHANGED_BYTES:
        largest = sorted(sizes, key=sizes.__getitem__)[-3:]
        raise AttemptFailed(
            Failure.AGENT,
            f"The changed files pass the limit of {MAX_CHANGED_BYTES >> 20} MiB or {MAX_CHANGED_FILES:,} "
            f"files. The largest are {some(largest)}.",
        )
