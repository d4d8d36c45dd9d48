"""What joins an agent in its sandbox to the worker: two pipes for its output, and its proxy's address."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from workers.agent.text import storable
from workers.harnesses.invocation import PROXY_SOCKET, ProxyAccess
from workers.shell.network.services import listen_in

if TYPE_CHECKING:
    from workers.harnesses.proxy.metering import Proxy

SANDBOX_PORT = 28_417
"""Each sandbox has a loopback of its own, so one port serves them all."""
KEPT_BYTES = 100_000
POLL_SECONDS = 0.02


class Tail:
    """The end of what has been written."""

    def __init__(self) -> None:
        self._data = b""

    def add(self, data: bytes) -> None:
        self._data = (self._data + data)[-KEPT_BYTES:]

    def take(self) -> str:
        data, self._data = self._data, b""
        return storable(data.decode(errors="replace"))


@contextmanager
def listening_to(pipe: Path, on_data: Callable[[bytes], None]) -> Iterator[None]:
    """Make a named pipe, and pass on what is written to it. Unlike a file, it cannot fill the disk."""
    os.mkfifo(pipe)
    # Open for writing too, so that it is not at its end before the agent has started.
    handle = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def read() -> bool:
        try:
            on_data(os.read(handle, 1 << 20))
        except BlockingIOError:
            return False
        return True

    # Polled, since on macOS the loop's kqueue misses a write of over 8,192 bytes to a named pipe.
    def poll() -> None:
        nonlocal timer
        timer = loop.call_later(0.001 if read() else POLL_SECONDS, poll)

    timer = loop.call_later(0, poll)
    try:
        yield
    finally:
        timer.cancel()
        read()
        os.close(handle)
        pipe.unlink()


@asynccontextmanager
async def serving(proxy: "Proxy", folder: Path, *, isolated: bool) -> AsyncIterator[ProxyAccess]:
    """Let an agent reach the proxy. `isolated` says that it does not share the worker's network."""
    if isolated:
        server = await listen_in(folder, PROXY_SOCKET, proxy.accept)
        port = SANDBOX_PORT
    else:
        server = await asyncio.start_server(proxy.accept, "127.0.0.1", 0)
        port = server.sockets[0].getsockname()[1]
    try:
        yield ProxyAccess(port, proxy.token, forwarded=isolated)
    finally:
        server.close()
        await proxy.close()
