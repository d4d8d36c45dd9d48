"""The change that a review reads, and what it finds there."""

import re
from typing import Literal, get_args

from council.records.base import Value
from council.records.project import CommandResult, Patch, Snapshot

Severity = Literal["blocker", "major", "minor"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""The most serious first."""


class ChangedFile(Value):
    """One file of a change."""

    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    diff: str = ""
    unreadable: Literal["binary", "submodule", "local settings", "too large"] | None = None
    """Why it has no diff."""


class Change(Value):
    """How a job's snapshot differs from the commit that it branched from."""

    base_name: str
    """As the user gave it, or the default branch."""
    base_commit: str | None = None
    """The merge base, if members' worktrees have the history that holds it."""
    base: Snapshot
    """Its files. Its packs begin with those of the job's snapshot."""
    messages: str = ""
    """Of the commits since then, oldest first."""
    files: tuple[ChangedFile, ...]
    restored: Patch = Patch()
    """Takes back the changes to files that outside agents obey, such as CLAUDE.md."""


class Excerpt(Value):
    """The lines around one line of a file."""

    file: str
    """Its path from the repository's root, however it was asked for."""
    first_line: int
    lines: tuple[str, ...]
    deleted: bool = False
    """The change deletes the line, so these are the base's lines."""

    def numbered(self, marked: int) -> str:
        width = len(str(self.first_line + len(self.lines) - 1))
        rows = enumerate(self.lines, self.first_line)
        return "\n".join(f"{'>' if n == marked else ' '} {n:>{width}} | {line}".rstrip() for n, line in rows)


class Reproduction(Value):
    """A member's command, as council ran it. A result is None if it could not be had."""

    command: str
    on_change: CommandResult | None = None
    on_base: CommandResult | None = None

    @property
    def reproduced(self) -> bool:
        """Only a command that passes without the change shows that the change is why it fails."""
        return bool(self.on_change and not self.on_change.passed and self.on_base and self.on_base.passed)

    @property
    def tells_apart(self) -> bool:
        """Whether it fails with the change, and not just as on the base, which may lack the code it runs."""
        change, base = self.on_change, self.on_base
        if not change or change.passed or change.could_not_run or not base:
            return self.reproduced
        return _gist(change) != _gist(base)

    @property
    def summary(self) -> str:
        change, base = (each.summary if each else "was not run" for each in (self.on_change, self.on_base))
        return f"With the change it {change}, and on the base it {base}."


class Finding(Value):
    """One defect that members report, and what became of it."""

    id: str
    file: str
    line: int
    severity: Severity
    """The most serious that any member gave it."""
    issue: str
    also: tuple[str, ...] = ()
    """The same issue in other members' words."""
    found_by: tuple[str, ...]
    """Their legs."""
    count: int
    status: Literal["upheld", "dismissed", "unjudged"] = "unjudged"
    reason: str = ""
    reproduce: str | None = None
    reproduced: bool | None = None
    """Whether that command fails with the change and passes on the base. None if there is no command."""
    reproductions: tuple[Reproduction, ...] = ()
    """Every member's command, beginning with `reproduce`."""
    excerpt: Excerpt | None = None
    """None if there is no such file or line."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def evidence(self) -> str:
        """What was checked of it, in a sentence or two."""
        if not self.reproductions:
            return "No command came with it."
        return f"{'Reproduced' if self.reproduced else 'Not reproduced'}. {self.reproductions[0].summary}"


class Unread(Value):
    """A changed file that no member was shown in full."""

    file: str
    reason: str


def _gist(result: CommandResult) -> tuple[int, list[str]]:
    """How it ended, without the times, addresses and temporary names that differ from run to run."""
    last_lines = result.output.strip().splitlines()[-2:]
    return result.exit_code, [re.sub(r"\w*\d\w*|\btmp\w+", "", line) for line in last_lines]
