"""Both ends of the socket between a process and its supervisor, which carries one JSON array a line.

The supervisor keeps the one queue for cores. A process sends `["claim", N]`, gets `N` back when a core is
free, and then sends `["watch", N, PID]` and `["release", N]`. `["error", TEXT]` says why it cannot start.
Either side learns of the other's death, even by `kill -9`, when the socket closes.
"""

import asyncio
import itertools
import json
import os
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from workers.shell.cores import Cores, Watch


class Channel:
    """A process's end, and its `Cores`. It ends the process at once if the supervisor dies."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self._numbers = itertools.count()
        self._on_grant: dict[int, Callable[[], object]] = {}
        threading.Thread(target=self._listen, name="supervisor", daemon=True).start()

    @asynccontextmanager
    async def claim(self) -> AsyncIterator[Watch]:
        number, granted = next(self._numbers), asyncio.Event()
        self._on_grant[number] = partial(asyncio.get_running_loop().call_soon_threadsafe, granted.set)
        try:
            self._send("claim", number)
            await granted.wait()
            yield partial(self._send, "watch", number)
        finally:
            del self._on_grant[number]
            self._send("release", number)

    def report(self, error: str) -> None:
        self._send("error", error)

    def _send(self, *message: str | int) -> None:
        with suppress(ConnectionError):  # `_listen` is about to end the process.
            self._socket.sendall(json.dumps(message).encode() + b"\n")

    def _listen(self) -> None:
        try:
            for line in self._socket.makefile("rb"):
                if grant := self._on_grant.get(int(line)):
                    grant()
        finally:
            os._exit(1)


async def answer(channel: socket.socket, cores: Cores) -> str | None:
    """The supervisor's end. Grants cores until the process is gone, and returns its error if it sent one."""
    reader, writer = await asyncio.open_unix_connection(sock=channel)
    claims: dict[int, asyncio.Task[None]] = {}
    watches: dict[int, Watch] = {}
    error = None

    async def hold(number: int) -> None:
        async with cores.claim() as watches[number]:
            writer.write(b"%d\n" % number)
            await asyncio.Future()  # Until it is cancelled.

    try:
        while (line := await reader.readline()).endswith(b"\n"):
            match json.loads(line):
                case ["claim", number]:
                    claims[number] = asyncio.create_task(hold(number))
                case ["watch", number, pid]:
                    watches[number](pid)
                case ["release", number]:
                    claims.pop(number).cancel()
                    watches.pop(number, None)
                case ["error", text]:
                    error = text
    except ConnectionError:
        pass  # It died with a grant unread.
    finally:
        for claim in claims.values():
            claim.cancel()
        writer.close()
    return error
