"""Turns a command into the arguments and variables that run it in one worktree."""

import inspect
import json
import os
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from council.records.project import Project
from workers.shell import environment, sandbox
from workers.shell.dependencies import toolchains
from workers.shell.dependencies.mounts import DependencyMounts
from workers.shell.dependencies.siblings import dot_files
from workers.shell.dependencies.virtualenvs import is_virtualenv, keep_pip_in, relocate
from workers.shell.layout import Layout
from workers.shell.network import relay
from workers.shell.network.services import Address, socket_name
from workers.shell.program import Program
from workers.shell.seatbelt import profile

_RESOLVER = Path("/etc/resolv.conf")  # Often a link into /run.
_PYTHON = Path(sys.executable).resolve()
_RELAY = inspect.getsource(relay)  # Read now, since council may be reinstalled under a running worker.
_IN_SETUP = {"UV_VENV_CLEAR": "1", "POETRY_VIRTUALENVS_IN_PROJECT": "true"}


def search_path() -> list[Path]:
    return [Path(folder) for folder in os.get_exec_path() if folder.startswith("/")]


class Launcher:
    """Prepares one shell's commands. Making it fills the private home. Everything here blocks."""

    def __init__(
        self,
        project: Project,
        layout: Layout,
        borrowed: DependencyMounts,
        secret_names: Collection[str],
        redis: Collection[Address],
    ) -> None:
        self._redis_ports = [address for address in redis if isinstance(address, int)]
        self._project = project
        self._layout = layout
        self.borrowed = borrowed
        self._secret_names = secret_names
        index_files = environment.index_files() if project.setup or project.allow_network else {}
        environment.furnish(layout.home, index_files)
        linked = toolchains.link_into(layout.home, packages=not project.setup)
        self._furnished: set[str] = set()
        self._tools: set[Path] = set()
        self._network_files: list[Path] = []
        if layout.sandboxed:
            folders = [*search_path(), *(original / "bin" for original in borrowed.virtualenvs)]
            self._tools = {
                *linked,
                toolchains.gradle_modules(),
                *toolchains.needed_by(folders, layout.private),
            }
            settings = [*environment.network_variables().values(), *index_files.values()]
            self._network_files = [_RESOLVER, *environment.paths_named_in(settings)]
        self._siblings = toolchains.uncovered(borrowed.siblings, layout.private)
        self._masked = [
            path
            for sibling in self._siblings
            for path in dot_files(sibling)
            # The activated virtualenv may be a sibling's.
            if not any(sandbox.is_within(tool, [path]) for tool in self._tools)
        ]
        if layout.mounted:
            (layout.lent / "relay.py").write_text(_RELAY)
        elif project.setup:
            keep_pip_in(layout.home)

    def prepare(self, command: str, *, setup: bool) -> tuple[list[str], dict[str, str]]:
        network = setup or self._project.allow_network
        argv = [shutil.which("bash") or "/bin/bash", "-o", "pipefail", "-c", "--", command]
        return self._wrapped(argv, network), self._variables(network, setup)

    def setup_variables(self) -> dict[str, str]:
        return self._variables(network=True, setup=True)

    def prepare_program(self, program: Program) -> tuple[list[str], dict[str, str]]:
        layout, network = self._layout, program.network or self._project.allow_network
        for name, content in program.home_files.items():
            # Only once: afterwards the home may hold a link that leads anywhere.
            path = layout.home / name
            if name not in self._furnished and path.resolve().is_relative_to(layout.home):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            self._furnished.add(name)
        if layout.sandboxed:
            for path in program.needs:
                self._tools |= toolchains.needed_to_run(path, layout.private)
        variables = self._variables(network, setup=False) | dict(program.variables)
        return self._wrapped(program.argv, network, program.relayed, program.pipes), variables

    def _wrapped(
        self, argv: Sequence[str], network: bool, relayed: Mapping[int, str] = {}, pipes: Sequence[str] = ()
    ) -> list[str]:
        layout = self._layout
        if not layout.sandboxed:
            return list(argv)
        if not layout.mounted:
            return profile.wrap(argv, self._reach(network, pipes))
        return sandbox.wrap(
            [*self._relay(network, relayed), *argv],
            covered=self._covered(),
            mounts=self._mounts(network),
            directory=layout.shell_path,
            network=network,
        )

    def _relay(self, network: bool, more: Mapping[int, str]) -> list[str]:
        """What goes before a command that has connections to be carried out of bubblewrap."""
        named = {address: socket_name(number) for number, address in enumerate(self._project.allow_local)}
        lent = self._layout.shell_lent
        pairs = [
            (address, str(lent / name))
            for address, name in (*named.items(), *more.items())
            if isinstance(address, str) or not network
        ]
        return [str(_PYTHON), "-I", "-S", str(lent / "relay.py"), json.dumps(pairs)] if pairs else []

    def _reach(self, network: bool, pipes: Sequence[str]) -> profile.Reach:
        layout = self._layout
        readable = [*self._visible(network), *self.borrowed.virtualenvs, layout.lent]
        return profile.Reach(
            hidden=[*layout.private, *map(Path.resolve, self._masked)],
            readable=[path.resolve() for path in readable],
            writable=[layout.worktree, layout.home, layout.tmp, *(layout.lent / name for name in pipes)],
            sockets=[Path(each).resolve() for each in self._project.allow_local if isinstance(each, str)],
            closed_ports=self._redis_ports,
            network=network,
        )

    def _covered(self) -> list[Path]:
        """The private folders to cover. One within another is left out, or its name would show."""
        private = self._layout.private
        return [
            folder
            for folder in private
            if not sandbox.is_within(folder.parent, private) or sandbox.is_within(folder.parent, self._tools)
        ]

    def _visible(self, network: bool) -> list[Path]:
        """What commands may read of the private folders, at its own path."""
        layout = self._layout
        wanted = [*self._tools, *self._siblings, *(self._network_files if network else ())]
        outside = [path for path in wanted if not sandbox.is_within(path, filter(None, [layout.checkout]))]
        visible = toolchains.uncovered([*outside, *layout.readable], layout.private)
        return [path for path in visible if not sandbox.is_within(path, [layout.shell_path])]

    def _mounts(self, network: bool) -> list[sandbox.Mount]:
        layout, visible = self._layout, self._visible(network)
        return [
            *map(sandbox.mask, self._masked),
            *(mask for path in visible for mask in sandbox.masks_in(path, path, self._project.covered)),
            *map(sandbox.read_only, visible),
            sandbox.read_only(layout.lent, layout.shell_lent),
            sandbox.writable(layout.tmp, layout.shell_tmp),
            sandbox.writable(layout.home, layout.shell_home),
            sandbox.writable(layout.worktree, layout.shell_path),
            *self.borrowed.mounts,
            *(mount for name, mount in self.borrowed.overlays.items() if self._can_mount(name)),
        ]

    def _can_mount(self, name: Path) -> bool:
        target = self._layout.worktree / name
        return self._layout.has_plain_path(name) and target.parent.is_dir() and not target.is_file()

    def _variables(self, network: bool, setup: bool) -> dict[str, str]:
        layout = self._layout
        moves = layout.moves | self.borrowed.virtualenvs
        inherited = environment.ordinary_variables() | {name: os.environ[name] for name in self._project.env}
        variables = environment.network_variables() if network else {}
        if layout.sandboxed:
            variables |= toolchains.jvm_variables(layout.shell_home, packages=not self._project.setup)
        variables |= {name: relocate(value, moves) for name, value in inherited.items()}
        variables |= {"HOME": str(layout.shell_home), "TMPDIR": str(layout.shell_tmp)}
        variables["GOCACHE"] = str(layout.shell_home / environment.GO_CACHE)
        virtualenv = self._virtualenv()
        variables |= _IN_SETUP if setup else self._activation(virtualenv)
        first = [
            # Named before it exists, so that one setup command can make it and then install into it.
            *([layout.shell_path / ".venv/bin"] if setup else ()),
            *([virtualenv / "bin"] if virtualenv else ()),
            layout.shell_path / "node_modules/.bin",
            layout.shell_home / ".local/bin",
        ]
        _prepend(variables, "PATH", first)
        _prepend(variables, "PYTHONPATH", self.borrowed.sources)
        return {name: value for name, value in variables.items() if name not in self._secret_names}

    def _activation(self, virtualenv: Path | None) -> dict[str, str]:
        if not virtualenv:
            # Keeps a member's `pip install` out of the user's own Python.
            return {} if self._layout.mounted else {"PIP_REQUIRE_VIRTUALENV": "1"}
        # Without UV_NO_SYNC, `uv run` tries to rebuild the project, which takes the network.
        return {"VIRTUAL_ENV": str(virtualenv), "UV_PROJECT_ENVIRONMENT": str(virtualenv), "UV_NO_SYNC": "1"}

    def _virtualenv(self) -> Path | None:
        own = self._layout.shell_path / ".venv"
        if own not in self.borrowed.virtualenvs.values() and is_virtualenv(self._layout.worktree / ".venv"):
            return own
        return next(iter(self.borrowed.virtualenvs.values()), None)


def _prepend(variables: dict[str, str], name: str, folders: list[Path]) -> None:
    if folders:
        variables[name] = os.pathsep.join(filter(None, [*map(str, folders), variables.get(name)]))
