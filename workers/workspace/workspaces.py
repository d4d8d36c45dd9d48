"""A worktree with a shell in it and its dependencies installed, for as long as a leg needs them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit

from council import paths
from council.config.providers import withheld_variables
from council.config.schema import Settings
from council.embedded.server import socket_dir
from council.records.failure import Failure
from council.records.leg import Merging
from council.records.project import CommandResult, Merged, Overlay, Patch, Project
from council.records.review import Excerpt
from council.store import Store
from workers.errors import AttemptFailed
from workers.shell.cores import Cores
from workers.shell.network.clashes import ClashWatch
from workers.shell.network.services import redis_addresses
from workers.shell.shells import Shell, Shells
from workers.workspace.conventions import Conventions
from workers.workspace.passes import Passes
from workers.workspace.worktree import Worktree, Worktrees


class OpenWorkspace:
    """A workspace that is in use."""

    def __init__(self, worktree: Worktree, shell: Shell) -> None:
        self._worktree, self.shell = worktree, shell
        self.path, self.shell_path = worktree.path, shell.shell_path
        self.tmp = shell.layout.tmp
        """Where this process finds what commands put in $TMPDIR."""

    async def run(self, command: str, timeout: float, watch: ClashWatch | None = None) -> CommandResult:
        return await self.shell.run(command, timeout, watch)

    async def patch(self) -> Patch:
        return await asyncio.to_thread(self._worktree.patch)

    async def left_out(self) -> list[str]:
        return await asyncio.to_thread(self._worktree.left_out)

    async def ignore(self, patterns: Sequence[str]) -> None:
        await asyncio.to_thread(self._worktree.ignore, patterns)

    async def merge(self, merging: Merging) -> Merged:
        conflicts = {}
        for name, tree in merging.trees.items():
            if paths := await asyncio.to_thread(self._worktree.merge, merging.base, tree):
                conflicts[name] = tuple(paths)
        return Merged(patch=await self.patch(), conflicts=conflicts)

    def without_path(self, text: str) -> str:
        """The text without the worktree's path, which would tell one member from another."""
        return text.replace(f"{self.path}/", "").replace(str(self.path), ".")


class Workspaces:
    """Opens workspaces on this worker, and clears away old ones."""

    def __init__(
        self, settings: Settings, redis_url: str, store: Store, *, embedded: bool, cores: Cores | None = None
    ) -> None:
        hidden = [paths.state_dir(), paths.config_dir(), paths.cache_dir(), socket_dir()]
        if (url := urlsplit(redis_url)).scheme == "unix":
            hidden.append(Path(url.path).parent)
        self._worktrees = Worktrees(paths.cache_dir() / "work", store.blobs)
        self.passes = Passes(paths.cache_dir() / "passes")
        self._shells = Shells(
            paths.cache_dir() / "shells",
            sandbox=settings.sandbox,
            hidden=hidden,
            secret_names=withheld_variables(settings),
            beside_checkout=embedded,
            find_redis=lambda: redis_addresses(redis_url, store.fleet.listeners()),
            cores=cores,
        )

    @property
    def unsandboxed(self) -> str | None:
        return self._shells.unavailable

    @asynccontextmanager
    async def open(
        self,
        project: Project,
        tree: Patch,
        setup_seconds: float,
        overlays: Sequence[Overlay] = (),
        *,
        committed: bool = False,
    ) -> AsyncIterator[OpenWorkspace]:
        """Make a worktree and run the project's setup command in it, or raise `SetupFailed`."""
        creating = asyncio.ensure_future(
            asyncio.to_thread(self._worktrees.create, project, tree, overlays, committed=committed)
        )
        try:
            # A thread cannot be cancelled, so what it makes is awaited and removed whatever happens.
            worktree = await asyncio.shield(creating)
            async with self._shells.open(
                project, worktree.path, worktree.scratch, worktree.readable
            ) as shell:
                if result := await shell.setup(setup_seconds, trusted=not (tree or overlays)):
                    if not result.passed:
                        raise SetupFailed(project, result)
                    await asyncio.to_thread(worktree.leave_out_changes)
                yield OpenWorkspace(worktree, shell)
        finally:
            await asyncio.to_thread((await creating).remove)

    async def conventions(self, project: Project) -> Conventions:
        return await asyncio.to_thread(self._worktrees.conventions, project.snapshot)

    async def excerpts(self, project: Project, places: Sequence[tuple[str, int]]) -> list[Excerpt | None]:
        return await asyncio.to_thread(self._worktrees.excerpts, project.snapshot, places)

    def tidy(self) -> None:
        self._worktrees.tidy()
        self.passes.tidy()
        self._shells.tidy()

    def close(self) -> None:
        self._worktrees.close()


class SetupFailed(AttemptFailed):
    """The project's setup command failed."""

    def __init__(self, project: Project, result: CommandResult) -> None:
        super().__init__(
            Failure.INFRASTRUCTURE, f"--setup `{project.setup}` {result.summary}:\n{result.tail}"
        )
        self.result = result
