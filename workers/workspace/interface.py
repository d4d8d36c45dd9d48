"""What the agent loop knows of a workspace."""

from pathlib import Path
from typing import Protocol

from council.records.project import CommandResult, Patch


class Workspace(Protocol):
    """A worktree and a shell in it."""

    @property
    def path(self) -> Path:
        """Where the worktree is for this process."""

    @property
    def shell_path(self) -> Path:
        """Where commands see it: in the sandbox, that may be the checkout's own path."""

    async def run(self, command: str, timeout: float) -> CommandResult: ...

    async def patch(self) -> Patch:
        """Every change since the snapshot."""

    async def left_out(self) -> list[str]:
        """The new files, and folders of them, that ignore rules kept out of the latest patch."""
