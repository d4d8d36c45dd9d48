"""The ports and Unix sockets that `--allow-local` opens, and the worker's end of the way to them."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from council.records.failure import Failure
from workers.errors import AttemptFailed
from workers.shell.sandbox import is_within

Address = int | str
"""A loopback port, or a socket's path."""
_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_CONNECT_SECONDS = 10


def redis_addresses(url: str, listeners: Mapping[str, str]) -> set[Address]:
    """Where council's Redis listens on this machine, by its URL and by what the server says. Blocks."""
    parts = urlsplit(url)
    found: set[Address] = {unquote(parts.path)} if parts.scheme == "unix" else set()
    for host in (urlsplit(f"//{each}") for each in parts.netloc.rpartition("@")[2].split(",")):
        if parts.scheme != "unix" and _is_this_machine(host.hostname or "localhost"):
            found.add(host.port or 6379)
    if found:
        found |= {int(each) if each.isdigit() else each for each in listeners.values()} - {0, ""}
    return {each if isinstance(each, int) else os.path.realpath(each) for each in found}


def _is_this_machine(host: str) -> bool:
    """Whether the host is this machine, which can bind only its own addresses. Nothing is sent."""
    with suppress(OSError):
        for family, kind, _, _, address in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM):
            with suppress(OSError), socket.socket(family, kind) as probe:
                probe.bind(address)
                return True
    return False


def refuse_councils_own(
    addresses: Sequence[Address], redis: Collection[Address], hidden: Sequence[Path]
) -> None:
    for address in addresses:
        real = address if isinstance(address, int) else os.path.realpath(address)
        if real in redis or (isinstance(real, str) and is_within(Path(real), map(Path.resolve, hidden))):
            raise AttemptFailed(
                Failure.INFRASTRUCTURE,
                f"--allow-local {address} leads to council's own Redis or files, where a member could "
                "change any job. Give the tests a server of their own.",
            )


async def check_listening(addresses: Sequence[Address]) -> None:
    """Raise unless each service answers. Without it, tests would fail or skip through no patch's fault."""
    for address in addresses:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                (await _connect(address))[1].close()
        except OSError:
            raise AttemptFailed(
                Failure.INFRASTRUCTURE,
                f"--allow-local {address}: nothing answers there on the worker's machine. "
                "Start the service, or drop the option.",
            ) from None


def socket_name(number: int) -> str:
    """The name of the worker's socket that leads to the address with this index."""
    return f"service-{number}"


@asynccontextmanager
async def serving(addresses: Sequence[Address], folder: Path) -> AsyncIterator[None]:
    """Keep a socket in `folder` for each address."""
    async with AsyncExitStack() as stack:
        open_now: set[asyncio.StreamWriter] = set()
        stack.callback(_abort, open_now)
        for number, address in enumerate(addresses):
            server = await listen_in(folder, socket_name(number), partial(_carry, address, open_now))
            stack.callback(server.close)
        yield


async def listen_in(
    folder: Path,
    name: str,
    accept: Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None] | None],
) -> asyncio.Server:
    """Serve a Unix socket in a folder whose path may be over a socket's 100 bytes. Linux only."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        return await asyncio.start_unix_server(accept, f"/proc/self/fd/{handle}/{name}")
    finally:
        os.close(handle)


def _abort(writers: Collection[asyncio.StreamWriter]) -> None:
    for writer in writers:
        writer.transport.abort()


async def _connect(address: Address) -> _Streams:
    if isinstance(address, int):
        return await asyncio.open_connection("localhost", address)
    return await asyncio.open_unix_connection(address)


async def _carry(
    address: Address,
    open_now: set[asyncio.StreamWriter],
    from_client: asyncio.StreamReader,
    to_client: asyncio.StreamWriter,
) -> None:
    writers = {to_client}
    try:
        with suppress(OSError):
            from_service, to_service = await _connect(address)
            writers.add(to_service)
            open_now |= writers
            await asyncio.gather(_pump(from_client, to_service), _pump(from_service, to_client))
    finally:
        open_now -= writers
        for writer in writers:
            writer.close()


async def _pump(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    try:
        while data := await source.read(1 << 16):
            target.write(data)
            await target.drain()
        target.write_eof()
    except OSError:
        target.close()
