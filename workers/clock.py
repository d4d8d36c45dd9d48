"""A clock that stands still while the machine sleeps or the worker is swamped, so neither uses up a limit."""

import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

_TICK_SECONDS = 0.1
_LONGEST_GAP_SECONDS = 2 * _TICK_SECONDS


class AwakeLoop(asyncio.SelectorEventLoop):
    """An event loop whose timers leave out any time in which it could not attend to them.

    The system's monotonic clock stops for a laptop's sleep, but not for a paused VM or a stopped process.
    And with hundreds of legs ready, one pass of the loop takes seconds, while connecting takes ten passes.
    """

    def __init__(self) -> None:
        self._stops_at, self._left_out = time.monotonic(), 0.0
        self._resolver = ThreadPoolExecutor(8, thread_name_prefix="names")
        super().__init__()
        self.call_soon(self._tick)

    def time(self) -> float:
        seen = time.monotonic()
        self._left_out = max(self._left_out, seen - self._stops_at)
        return min(seen - self._left_out, self._stops_at)

    async def getaddrinfo(
        self, host: bytes | str | None, port: bytes | str | int | None, **hints: int
    ) -> Any:
        """Resolve names on threads of their own: behind a burst of git work, connecting would time out."""
        return await self.run_in_executor(self._resolver, partial(socket.getaddrinfo, host, port, **hints))

    def _tick(self) -> None:
        self._stops_at = self.time() + _LONGEST_GAP_SECONDS
        self.call_later(_TICK_SECONDS, self._tick)


def now() -> float:
    """Seconds on the running loop's clock, which is the one that timeouts use."""
    return asyncio.get_running_loop().time()
