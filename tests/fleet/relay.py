"""A network namespace's only way out: `relay.py FROM=TO...`, each a loopback port or a Unix socket."""

import asyncio
import sys
from contextlib import suppress
from functools import partial


async def pump(reader, writer):
    with suppress(ConnectionError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    writer.close()


async def forward(target, reader, writer):
    far_reader, far_writer = await (
        asyncio.open_connection("127.0.0.1", target)
        if target.isdigit()
        else asyncio.open_unix_connection(target)
    )
    await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))


async def main():
    for source, target in (route.split("=") for route in sys.argv[1:]):
        if source.isdigit():
            await asyncio.start_server(partial(forward, target), "127.0.0.1", source)
        else:
            await asyncio.start_unix_server(partial(forward, target), source)
    await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main())
