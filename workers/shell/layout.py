"""Where one shell's folders are, for the worker and for its commands."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from council.records.project import Project
from workers.shell import sandbox
from workers.shell.scratch import make_tmp


@dataclass(frozen=True)
class Layout:
    """The paths of one shell, and which of them the sandbox shows or hides."""

    worktree: Path
    scratch: Path
    readable: Sequence[Path]
    checkout: Path | None
    """None if the user's checkout is not on this machine."""
    private: Sequence[Path]
    """What the sandbox covers. Empty without one."""
    hidden: Sequence[Path]
    """The private folders of which no part may be lent."""
    shell_path: Path
    tmp: Path

    @property
    def sandboxed(self) -> bool:
        return bool(self.private)

    @property
    def mounted(self) -> bool:
        """Whether the sandbox is bubblewrap, where commands have paths and a loopback of their own."""
        return self.sandboxed and not sandbox.USES_SEATBELT

    @property
    def home(self) -> Path:
        return self.scratch / "home"

    @property
    def lent(self) -> Path:
        """What the worker hands to a program, which can only read it."""
        return self.scratch / "lent"

    @property
    def shell_lent(self) -> Path:
        return sandbox.LENT if self.mounted else self.lent

    @property
    def shell_home(self) -> Path:
        return sandbox.HOME if self.mounted else self.home

    @property
    def shell_tmp(self) -> Path:
        return sandbox.TMP if self.mounted else self.tmp

    @property
    def moves(self) -> dict[Path, Path]:
        return {self.checkout: self.shell_path} if self.checkout else {}

    def names_checkout(self, text: str) -> bool:
        """Whether the text holds a path into the user's checkout.

        A checkout may hold the worktree, or be the whole home. Neither is meant here.
        """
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
    """Decide where a shell's folders go. `hidden` is None without a sandbox."""
    worktree, scratch = worktree.resolve(), scratch.resolve()
    for name in ("home", "lent"):
        (scratch / name).mkdir(parents=True)
    checkout = Path(project.checkout).resolve() if os.path.exists(Path(project.checkout, ".git")) else None  # noqa: PTH110
    if hidden is None:
        return Layout(worktree, scratch, readable, checkout, (), (), worktree, make_tmp(scratch))
    covered = [path for path in map(Path, project.covered) if checkout not in path.parents]
    hidden = [path.resolve() for path in (*hidden, *covered, worktree, scratch)]
    private = sandbox.private_folders([*hidden, *filter(None, [checkout])])
    if sandbox.USES_SEATBELT:
        return Layout(worktree, scratch, readable, checkout, private, hidden, worktree, make_tmp(scratch))
    (tmp := scratch / "tmp").mkdir()
    # In the checkout's place, whatever points at the checkout points at the worktree.
    in_place = checkout and not any(checkout in path.parents for path in (*private, *readable))
    shell_path = checkout if checkout and in_place and checkout != Path.home() else sandbox.WORKTREE
    return Layout(worktree, scratch, readable, checkout, private, hidden, shell_path, tmp)
