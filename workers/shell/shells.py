"""Runs commands in worktrees: a member's `bash`, the verify command and the setup command."""

import asyncio
import contextlib
import functools
import os
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Literal

from council.records.failure import Failure
from council.records.project import CommandResult, Project
from workers.errors import AttemptFailed
from workers.shell.cores import Cores, OwnCores
from workers.shell.dependencies.mounts import DependencyMounts, borrow
from workers.shell.diagnosis import could_not_run
from workers.shell.environment import ordinary_variables
from workers.shell.launch import Launcher, search_path
from workers.shell.layout import Layout, lay_out
from workers.shell.network import services, tickets
from workers.shell.network.clashes import ClashWatch
from workers.shell.network.services import Address
from workers.shell.process import run_process
from workers.shell.program import Program
from workers.shell.sandbox import can_overlay, why_no_sandbox
from workers.shell.scratch import remove_abandoned_tmps, remove_tmp
from workers.shell.setup.entries import digest
from workers.shell.setup.fingerprint import fingerprint
from workers.shell.setup.installs import Installs

COMMAND_LIMIT = 120_000
"""Bytes. Linux passes no argument longer than 128 KiB."""


class Shells:
    """What the shells of one worker share: its cores, what setups installed, and its rules."""

    def __init__(
        self,
        cache: Path,
        *,
        sandbox: Literal["auto", "required", "off"],
        hidden: Sequence[Path],
        secret_names: Collection[str],
        beside_checkout: bool,
        find_redis: Callable[[], Collection[Address]],
        cores: Cores | None = None,
    ) -> None:
        """`find_redis` blocks, and says where on this machine council's Redis listens."""
        self._find_redis = find_redis
        self._cache = cache
        self._sandbox = sandbox
        self._hidden = [*hidden, cache]
        self._secret_names = {*secret_names, "COUNCIL_REDIS_URL"}
        self._beside_checkout = beside_checkout
        self._cores = cores or OwnCores()
        self._installs = Installs(cache)

    @property
    def unavailable(self) -> str | None:
        """Why commands are not sandboxed, or None if they are. The first reading blocks."""
        return 'the `sandbox` setting is "off"' if self._sandbox == "off" else why_no_sandbox()

    @contextlib.asynccontextmanager
    async def open(
        self, project: Project, path: Path, scratch: Path, readable: Sequence[Path]
    ) -> AsyncIterator["Shell"]:
        """A shell in the worktree at `path`. The caller removes `scratch`, a private folder, afterwards."""
        self._check_variables(project)
        with _disk_errors():
            layout, overlays = await asyncio.to_thread(self._lay_out, project, path, scratch, readable)
        try:
            redis = await self._check_services(project, layout)
            launcher = functools.partial(
                Launcher, project, layout, secret_names=self._secret_names, redis=redis
            )
            async with services.serving(project.allow_local if layout.mounted else (), layout.lent):
                yield Shell(project, layout, self._cores, self._installs, launcher, overlays=overlays)
        finally:
            if not layout.mounted:
                await asyncio.to_thread(remove_tmp, layout.tmp)

    def tidy(self) -> None:
        """Remove what no setup has used lately, and what dead workers left in /tmp. Blocks."""
        self._installs.tidy()
        remove_abandoned_tmps()

    async def _check_services(self, project: Project, layout: Layout) -> Collection[Address]:
        """Check `--allow-local`. Returns the addresses of council's Redis, if it could be in reach."""
        shares_loopback = layout.sandboxed and not layout.mounted
        if not (project.allow_local or shares_loopback):
            return ()
        redis = await asyncio.to_thread(self._find_redis)
        await asyncio.to_thread(services.refuse_councils_own, project.allow_local, redis, self._hidden)
        await services.check_listening(project.allow_local)
        return redis

    def _lay_out(
        self, project: Project, path: Path, scratch: Path, readable: Sequence[Path]
    ) -> tuple[Layout, bool]:
        why = self.unavailable
        if why and (self._sandbox == "required" or project.sandbox_required):
            raise AttemptFailed(
                Failure.INFRASTRUCTURE,
                f"A sandbox is required, but {why}. Fix that on the worker, "
                'or set `sandbox = "auto"` to run commands without one.',
            )
        layout = lay_out(project, path, scratch, readable, None if why else self._hidden)
        return layout, layout.mounted and bool(project.dependencies) and can_overlay(self._cache)

    def _check_variables(self, project: Project) -> None:
        for name in project.env:
            if name in self._secret_names:
                problem = "holds one of council's own secrets. Give the tests a variable of another name"
            elif name not in os.environ:
                where = "in your shell" if self._beside_checkout else "where `council worker` starts"
                problem = f"is not set on the worker. Export it {where}"
            else:
                continue
            raise AttemptFailed(Failure.INFRASTRUCTURE, f"--env {name}: it {problem}, or drop the option.")


class Shell:
    """Runs one command at a time. Files last from one to the next; processes and variables do not."""

    def __init__(
        self,
        project: Project,
        layout: Layout,
        cores: Cores,
        installs: Installs,
        make_launcher: Callable[[DependencyMounts], Launcher],
        *,
        overlays: bool,
    ) -> None:
        self._project = project
        self.layout = layout
        self._cores = cores
        self._installs = installs
        self._make_launcher = make_launcher
        self._overlays = overlays
        self._turn = asyncio.Lock()
        self.started = asyncio.Event()
        """Set whenever a command has had its turn and a core, and its process begins."""
        self._launcher: Launcher | None = None

    @property
    def shell_path(self) -> Path:
        """Where commands see the worktree."""
        return self.layout.shell_path

    @property
    def isolated(self) -> bool:
        """Whether commands have a loopback of their own, and no other network."""
        return self.layout.mounted and self.offline

    @property
    def offline(self) -> bool:
        return self.layout.sandboxed and not self._project.allow_network

    async def environment(self) -> str:
        """A digest of what commands get from this machine: its sandbox, variables, programs and packages."""
        with _disk_errors():
            tools = await asyncio.to_thread(fingerprint, (await self._furnish()).borrowed)
        variables = ordinary_variables() | {name: os.environ[name] for name in self._project.env}
        return digest(repr((self.layout.sandboxed, variables, tools)))

    async def keep_builds(self) -> None:
        """Let later shells start from what was compiled here. Only for an unpatched tree."""
        await self._installs.go_cache.keep(self._project, self.layout.home)

    async def run_program(
        self, program: Program, timeout: float, on_start: Callable[[], None]
    ) -> CommandResult:
        async with self._turn:
            with _disk_errors():
                return await self._launch(
                    lambda launcher: launcher.prepare_program(program), timeout, lambda _: on_start()
                )

    async def run(self, command: str, timeout: float, watch: ClashWatch | None = None) -> CommandResult:
        """Run a command. A `watch` learns whether another command may have decided the result."""
        async with self._turn:
            with _disk_errors():
                return await self._run(command, timeout, watch, setup=False)

    async def setup(self, timeout: float, *, trusted: bool) -> CommandResult | None:
        """Run the project's setup command, if it has one. `trusted` says that the tree is unpatched."""
        if not self._project.setup:
            return None
        setup = functools.partial(self._run, self._project.setup, timeout, setup=True)
        async with self._turn:
            with _disk_errors():
                if self._launcher:  # Commands have run, so the home may hold anything.
                    return await setup()
                return await self._installs.around(
                    setup, self._project, self.layout, self._furnish, trusted=trusted
                )

    async def _run(
        self, command: str, timeout: float, watch: ClashWatch | None = None, *, setup: bool
    ) -> CommandResult:
        command = command.encode(errors="replace").decode()  # A model can send half a surrogate pair.
        if refusal := _refusal(command, self.layout):
            return CommandResult(exit_code=126, output=refusal, could_not_run=True)
        launch = functools.partial(
            self._launch, lambda launcher: launcher.prepare(command, setup=setup), timeout
        )
        shares_ports, shares_services = not self.isolated, bool(self._project.allow_local)
        if not (shares_ports or shares_services):
            result = await launch()
        else:
            async with tickets.turn(self._project.checkout, watch.avoids if watch else ()) as ticket:
                if watch:
                    result = await watch.run(
                        launch, ticket, shares_ports=shares_ports, shares_services=shares_services
                    )
                else:
                    result = await launch(ticket.started)
        is_broken = could_not_run(command, result)
        if watch and is_broken:  # No neighbour explains that, and members spend while it waits for them.
            watch.run_again = False
        return result.model_copy(update={"could_not_run": is_broken})

    async def _launch(
        self,
        prepare: Callable[[Launcher], tuple[list[str], dict[str, str]]],
        timeout: float,
        on_start: Callable[[int], None] = lambda _: None,
    ) -> CommandResult:
        launcher = await self._furnish()
        async with self._cores.claim() as watch:
            argv, variables = await asyncio.to_thread(prepare, launcher)

            def started(pid: int) -> None:
                watch(pid)
                self.started.set()
                on_start(pid)

            return await run_process(
                argv,
                environment=variables,
                # bubblewrap itself is not sandboxed, so it starts away from what members write.
                directory=Path("/") if self.layout.mounted else self.layout.worktree,
                timeout=timeout,
                on_start=started,
            )

    async def _furnish(self) -> Launcher:
        """The launcher, made on first use so that a leg with no commands pays nothing for dependencies."""
        if not self._launcher:
            borrowed = await borrow(self._project, self.layout, search_path(), overlays=self._overlays)
            await self._installs.go_cache.restore(self._project, self.layout.home)
            self._launcher = await asyncio.to_thread(self._make_launcher, borrowed)
        return self._launcher


def _refusal(command: str, layout: Layout) -> str | None:
    if "\0" in command or len(command.encode()) > COMMAND_LIMIT:
        return f"A command holds at most {COMMAND_LIMIT:,} bytes, and no NUL. Put long text in a file."
    if not layout.mounted and layout.names_checkout(command):
        return (
            f"The command names {layout.checkout}. Here that is the original checkout, "
            "not the worktree. Give paths relative to the repository's root."
        )
    return None


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AttemptFailed(Failure.INFRASTRUCTURE, f"The worker could not run a command: {error}") from error
