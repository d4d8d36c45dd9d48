"""What joins an agent in its sandbox to the worker: two pipes for its output, and its proxy's address."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from workers.agent.text import storable
from workers.harnesses.invocation import Access

if TYPE_CHECKING:
    from workers.harnesses.proxy.metering import Proxy

SANDBOX_PORT = 28_417
"""Each sandbox has a loopback of its own, so one port serves them all."""
KEPT_BYTES = 100_000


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
    """Unlike a file, a pipe cannot fill the disk."""
    os.mkfifo(pipe)
    # Open for writing too, so that it is not at its end before the agent has started.
    handle = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)

    def read() -> None:
        with suppress(BlockingIOError):
            on_data(os.read(handle, 1 << 20))

    loop = asyncio.get_running_loop()
    loop.add_reader(handle, read)
    try:
        yield
    finally:
        loop.remove_reader(handle)
        read()
        os.close(handle)
        pipe.unlink()


@asynccontextmanager
async def serving(proxy: "Proxy", folder: Path, *, isolated: bool) -> AsyncIterator[Access]:
    """`isolated` says that the agent does not share the worker's network."""
    if isolated:
        # A socket's path holds about 100 bytes, and the folder's may be longer.
        handle = os.open(folder, os.O_RDONLY)
        try:
            server = await asyncio.start_unix_server(proxy.accept, f"/proc/self/fd/{handle}/proxy")
        finally:
            os.close(handle)
        port = SANDBOX_PORT
    else:
        server = await asyncio.start_server(proxy.accept, "127.0.0.1", 0)
        port = server.sockets[0].getsockname()[1]
    try:
        yield Access(port, proxy.token, forwarded=isolated)
    finally:
        server.close()
        await proxy.close()
