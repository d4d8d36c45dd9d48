"""Tells whether another command may have decided a check's result, by holding a port or sharing a service.

Checks run side by side, and only one that shows such a sign is run again alone.
"""

import asyncio
import errno
import re
import socket
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from council.records.project import CommandResult
from workers.shell.cores import process_trees
from workers.shell.network.tickets import Ticket

_MOST_RUNS = 3
_SAMPLE_SECONDS = 0.1, 1.0
"""At first, and at most."""
_TIME_WAIT_SECONDS = 65
_FIRST_EPHEMERAL = 32_768
"""A port below this was chosen by the program, not by the system."""
_IN_USE = re.compile(
    r"EADDRINUSE|AddrInUse|BindException|(?i:address (?:is )?(?:already )?in use"
    r"|port\b.{,40}?(?:already (?:in use|used|allocated|bound|taken)|is in use))"
)


class ClashWatch:
    """Follows one check through its runs."""

    def __init__(self) -> None:
        self.avoids: set[str] = set()
        """The groups of commands that the next run must not overlap."""
        self.run_again = False
        self._runs = 0
        self._ports: set[int] = set()
        self._lingering: list[int] = []

    async def _wait_for_ports(self) -> None:
        """Wait out TIME_WAIT, which keeps a port from a server that does not set SO_REUSEADDR."""
        deadline = time.monotonic() + _TIME_WAIT_SECONDS
        while any(map(_lingers, self._lingering)) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(1)

    async def run(
        self,
        launch: Callable[[Callable[[int], None]], Awaitable[CommandResult]],
        ticket: Ticket,
        *,
        shares_ports: bool,
        shares_services: bool,
    ) -> CommandResult:
        """Run a check under watch. `launch` tells its argument the id of the root process."""
        await self._wait_for_ports()
        seen = _Seen(ticket, shares_ports)
        watching = asyncio.create_task(seen.watch())
        try:
            result = await launch(ticket.started)
        finally:
            watching.cancel()
        await seen.sample()
        self._runs += 1
        self._ports = self._ports.union(seen.own, *seen.rivals.values())
        in_use = shares_ports and not result.passed and bool(_IN_USE.search(result.output))
        disturbed = not result.passed and bool(seen.rivals and (shares_services or _fixed(seen.own)))
        suspects = {ticket.group, *(seen.groups if in_use else ())}
        self._lingering = list(filter(_lingers, self._ports)) if in_use and self.avoids else []
        was_not_alone = (in_use or disturbed or seen.went_without) and not suspects <= self.avoids
        self.run_again = (was_not_alone or bool(self._lingering)) and self._runs < _MOST_RUNS
        self.avoids |= suspects
        return result


class _Seen:
    """The ports that one run listened on, and those of the commands that ran beside it."""

    def __init__(self, ticket: Ticket, shares_ports: bool) -> None:
        self._ticket, self._shares_ports = ticket, shares_ports
        self.own: set[int] = set()
        self.rivals: dict[Path, set[int]] = defaultdict(set)
        """The commands of the same repository."""
        self.groups: set[str] = set()

    @property
    def went_without(self) -> bool:
        """A rival had a port that this run lacked. Then even a pass may have tested the rival's server."""
        return any(
            len(_fixed(ports)) > len(_fixed(self.own)) or (ports and not self.own)
            for ports in self.rivals.values()
        )

    async def watch(self) -> None:
        pause, longest = _SAMPLE_SECONDS
        while True:
            await asyncio.sleep(pause)
            if self._ticket.pid:
                await self.sample()
                pause = min(pause * 1.05, longest)

    async def sample(self) -> None:
        running = [each for each in await asyncio.to_thread(self._ticket.neighbours) if each.pid]
        self.groups |= {each.group for each in running}
        rivals = {each.path: each.pid or 0 for each in running if each.group == self._ticket.group}
        own = self._ticket.pid or 0
        ports = await asyncio.to_thread(_listening, [own, *rivals.values()]) if self._shares_ports else {}
        self.own.update(ports.get(own, ()))
        for path, pid in rivals.items():
            self.rivals[path].update(ports.get(pid, ()))


def _fixed(ports: Iterable[int]) -> list[int]:
    return [port for port in ports if port < _FIRST_EPHEMERAL]


def _listening(roots: Collection[int]) -> dict[int, set[int]]:
    """The TCP ports of each process tree."""
    ports: dict[int, set[int]] = defaultdict(set)
    for root, tree in process_trees(roots).items():
        for pid in tree:
            with suppress(psutil.Error):
                connections = psutil.Process(pid).net_connections("tcp")
                ports[root].update(each.laddr[1] for each in connections if each.status == psutil.CONN_LISTEN)
    return ports


def _lingers(port: int) -> bool:
    """Whether the port is taken, though nothing listens on it."""
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError as error:
            return error.errno == errno.EADDRINUSE and probe.connect_ex(("127.0.0.1", port)) != 0
    return False
