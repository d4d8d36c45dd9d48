"""The commands that share this machine's ports, across worker processes, as one locked file each.

A ticket names its command's group, which is its repository, and the groups that it must not run beside.
A command waits only for tickets taken before its own, so none waits for ever or is passed over.
"""

import asyncio
import fcntl
import hashlib
import os
import secrets
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from council.embedded.processes import start_lock
from workers.shell.scratch import machine_folder

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Neighbour:
    """Another command, as its ticket describes it."""

    path: Path
    group: str
    avoids: Collection[str]
    pid: int | None
    """Of its process tree's root, once it runs."""


class Ticket:
    """A check's entry among those that run on this machine. It blocks, and ends if the worker dies."""

    def __init__(self, checkout: str, avoids: Collection[str]) -> None:
        self.group = hashlib.sha256(os.fsencode(checkout)).hexdigest()[:16]
        self.pid: int | None = None
        folder = machine_folder("commands")
        self._path = folder / f"{secrets.token_hex(8)}.ticket"
        with start_lock(folder):
            earlier = self.neighbours()
            for abandoned in set(folder.glob("*.ticket")) - {each.path for each in earlier}:
                abandoned.unlink(missing_ok=True)
            self._file = self._path.open("xb", buffering=0)
            self._file.write(f"{' '.join([self.group, *avoids])}\n".encode())
            fcntl.flock(self._file, fcntl.LOCK_EX)
        self._awaited = [each.path for each in earlier if each.group in avoids or self.group in each.avoids]

    def must_wait(self) -> bool:
        return any(map(_read, self._awaited))

    def started(self, pid: int) -> None:
        self.pid = pid
        with suppress(OSError):  # On a full disk, others only go without seeing its ports.
            self._file.write(f"{pid}\n".encode())

    def neighbours(self) -> list[Neighbour]:
        others = (path for path in self._path.parent.glob("*.ticket") if path != self._path)
        return list(filter(None, map(_read, others)))

    def give_up(self) -> None:
        self._file.close()
        self._path.unlink(missing_ok=True)


@asynccontextmanager
async def turn(checkout: str, avoids: Collection[str]) -> AsyncIterator[Ticket]:
    """Wait for earlier commands in the groups that this one avoids, and for those that avoid its group."""
    ticket = await asyncio.to_thread(Ticket, checkout, avoids)
    try:
        while ticket.must_wait():  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        yield ticket
    finally:
        ticket.give_up()


def _read(path: Path) -> Neighbour | None:
    """The command that holds this ticket, or None if none does."""
    with suppress(FileNotFoundError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            groups, pid, *_ = file.read().split("\n")
            group, *avoids = groups.split()
            return Neighbour(path, group, avoids, int(pid) if pid else None)
    return None
