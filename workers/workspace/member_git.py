"""The `.git` in a worktree, which members and checks use as they like.

Git runs on it here only while the worktree is being made. After that it is the member's, and only a copy
of its index is read.
"""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from council.records.project import History
from council.repo.git import Git, GitError
from council.repo.private import PrivateRepo, finish_git_directory

MAX_INDEX_BYTES = 128 * 1024 * 1024

_CONFIG = "[user]\nname = council\nemail = council@localhost\n[gc]\nauto = 0\n"


class MemberGit:
    """Creates that repository. council never trusts what is in it afterwards."""

    def __init__(self, source: PrivateRepo, history: History | None) -> None:
        """`source` is the private git directory whose index follows the same files."""
        self._source, self._history = source, history
        self._files = source.git.folder
        self._own = PrivateRepo(self._files / ".git", self._files)
        self._format = history.object_format if history else "sha1"
        self._index = b""
        self._staged: set[str] = set()

    def create(self, snapshot: str, objects: Path, tags: bytes, excludes: Path) -> None:
        """Make `main` the snapshot: the user's own commit, or one on top of it with what differs."""
        own, history = self._own.path, self._history
        options = ("--template=", "--initial-branch=main", f"--object-format={self._format}")
        Git(self._files).run("init", "--quiet", *options)
        finish_git_directory(own, borrow=objects)
        with (own / "config").open("a") as config:
            config.write(_CONFIG)
        shutil.copy(excludes, own / "info" / "exclude")
        if self._format == "sha1":
            shutil.copy2(self._source.path / "index", own / "index")
        else:
            self._own.add(self._source.git.records("ls-files", "-z"))
        self._point("main", history.head if history else snapshot)
        if history:
            (own / "packed-refs").write_bytes(tags)
            if history.shallow:
                (own / "shallow").write_text("".join(f"{commit}\n" for commit in history.shallow))
            self._point("main", self._commit("Uncommitted changes"))
        self._index = self._read_index()

    def commit_change(self, start: str, end: str) -> None:
        """Commit the files that differ between two of `source`'s trees, on a branch off `main`."""
        changed = self._source.changed_entries(start, end) if start != end else {}
        self._own.forget(changed)
        self._own.add(path for path, entry in changed.items() if not entry.startswith("000000"))
        self._point("council", self._commit("Patch") if changed else self._head)
        (self._own.path / "HEAD").write_text("ref: refs/heads/council\n")

    def staged(self) -> set[str]:
        """The paths in its index. Empty until the member first changes that, or if git cannot read it."""
        if (index := self._read_index()) != self._index:
            reader = PrivateRepo(self._source.path / "staged")
            reader.create(object_format=self._format)
            (reader.path / "index").write_bytes(index)
            self._index, self._staged = index, set()
            with suppress(GitError):
                self._staged = set(reader.git.records("ls-files", "-z"))
        return self._staged

    def _read_index(self) -> bytes:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # It may have become a link or a pipe.
        with (
            suppress(OSError),
            open(self._own.path / "index", "rb", opener=lambda at, _: os.open(at, flags)) as file,
        ):
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return file.read(MAX_INDEX_BYTES)
        return b""

    def _commit(self, message: str) -> str:
        """The index as a commit. It has its parent's date, so every worktree gives it the same id."""
        git = self._own.git
        tree = git.line("write-tree")
        heads_tree, date = git.line("log", "-1", "--format=%T %cd", "--date=raw", self._head).split(" ", 1)
        if tree == heads_tree:
            return self._head
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"@{date}")
        return Git(git.folder, {**git.env, **dates}).line(
            "commit-tree", "-p", self._head, "-m", message, tree
        )

    def _point(self, branch: str, commit: str) -> None:
        self._head = commit
        (self._own.path / "refs" / "heads" / branch).write_text(f"{commit}\n")
