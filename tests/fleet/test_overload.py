"""A worker with more work than cores gets slow, and does not blame the provider."""

import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import anyio

from workers.clock import AwakeLoop
from workers.models.protocols import CONNECT_SECONDS


def test_a_crowded_loop_and_busy_threads_time_out_no_connection(monkeypatch):
    real, worked, done = time.monotonic, 0, threading.Event()
    monkeypatch.setattr(time, "monotonic", lambda: real() + worked)

    async def other_legs():
        """Each pass of the loop takes 3 s, in pieces that look like no sleep."""
        nonlocal worked
        while True:
            for _ in range(30):
                worked += 0.1
                asyncio.get_running_loop().time()
            time.sleep(0.05)  # noqa: ASYNC251
            await asyncio.sleep(0)

    async def connect(port):
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(1))
        others = [loop.run_in_executor(None, done.wait), asyncio.create_task(other_legs())]
        try:
            with anyio.fail_after(CONNECT_SECONDS):
                stream = await anyio.connect_tcp("localhost", port)
            await stream.aclose()
        finally:
            done.set()
            others[1].cancel()

    with socket.create_server(("127.0.0.1", 0)) as server, asyncio.Runner(loop_factory=AwakeLoop) as runner:
        runner.run(connect(server.getsockname()[1]))
