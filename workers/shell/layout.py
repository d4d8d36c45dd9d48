"""Where one shell's folders are, for the worker and for its commands."""

import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from council.records.project import Project
from workers.shell import sandbox


@dataclass(frozen=True)
class Layout:
    worktree: Path
    scratch: Path
    readable: Sequence[Path]
    checkout: Path | None
    """None if the user's checkout is not on this machine."""
    private: Sequence[Path]
    """What the sandbox covers. Empty without one."""
    shell_path: Path

    @property
    def sandboxed(self) -> bool:
        return bool(self.private)

    @property
    def home(self) -> Path:
        return self.scratch / "home"

    @property
    def tmp(self) -> Path:
        return self.scratch / "tmp"

    @property
    def lent(self) -> Path:
        """What the worker hands to a program, which can only read it."""
        return self.scratch / "lent"

    @property
    def shell_lent(self) -> Path:
        return sandbox.LENT if self.sandboxed else self.lent

    @property
    def shell_home(self) -> Path:
        return sandbox.HOME if self.sandboxed else self.home

    @property
    def shell_tmp(self) -> Path:
        return sandbox.TMP if self.sandboxed else self.tmp

    @property
    def moves(self) -> dict[Path, Path]:
        return {self.checkout: self.shell_path} if self.checkout else {}

    def names_checkout(self, text: str) -> bool:
        """A checkout may hold the worktree, or be the whole home. Neither is meant here."""
        if not self.checkout or self.checkout == Path.home():
            return False
        text = text.replace(str(self.worktree), "").replace(str(self.scratch), "")
        return bool(re.search(rf"(?<![\w.-]){re.escape(str(self.checkout))}(?![\w.-])", text))

    def has_plain_path(self, name: Path) -> bool:
        """Whether `name` is reached without a link, which a member could aim out of the worktree."""
        return os.path.realpath(self.worktree / name) == str(self.worktree / name)


def lay_out(
    project: Project, worktree: Path, scratch: Path, readable: Sequence[Path], hidden: Sequence[Path] | None
) -> Layout:
    """`hidden` is None without a sandbox."""
    worktree, scratch = worktree.resolve(), scratch.resolve()
    for name in ("home", "tmp", "lent"):
        (scratch / name).mkdir(parents=True)
    checkout = Path(project.checkout).resolve() if os.path.exists(Path(project.checkout, ".git")) else None  # noqa: PTH110
    if hidden is None:
        return Layout(worktree, scratch, readable, checkout, (), worktree)
    covered = [path for path in map(Path, project.covered) if checkout not in path.parents]
    private = sandbox.private_folders([*hidden, *covered, worktree, scratch, *filter(None, [checkout])])
    # In the checkout's place, whatever points at the checkout points at the worktree.
    in_place = checkout and not any(checkout in path.parents for path in (*private, *readable))
    shell_path = checkout if checkout and in_place and checkout != Path.home() else sandbox.WORKTREE
    return Layout(worktree, scratch, readable, checkout, private, shell_path)


def make_removable(root: Path) -> None:
    """Overlays and Go's module cache leave folders that even their owner cannot empty."""
    for parent, folders, _ in os.walk(root):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink() and folder.stat().st_mode & stat.S_IRWXU != stat.S_IRWXU:
                folder.chmod(stat.S_IRWXU)
