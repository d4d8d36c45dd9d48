"""Work that this worker holds a lease on, and the ways in which it can be taken away."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from council.store.leases import Lease

T = TypeVar("T")


class HandOver(Exception):
    """The worker is shutting down, and another will go on from the last stored step."""


class ActiveLease:
    """A lease that this worker is working under. The heartbeat interrupts the work through it."""

    def __init__(self, lease: Lease, loop: asyncio.AbstractEventLoop) -> None:
        self.lease = lease
        self.draining = False
        """Hand over at the next step boundary."""
        self.progressed = asyncio.Event()
        """A reply or a tool's result has been stored under this lease."""
        self._loop = loop
        self._interruption: asyncio.Future[Exception] = loop.create_future()

    def interrupt(self, reason: Exception) -> None:
        """End the work with this exception, from any thread. The first reason stands."""

        def deliver() -> None:
            if not self._interruption.done():
                self._interruption.set_result(reason)

        self._loop.call_soon_threadsafe(deliver)

    async def guard(self, work: Coroutine[Any, Any, T]) -> T:
        """Run `work`. If interrupted, let it unwind, then raise the reason."""
        task = asyncio.create_task(work)
        either: list[asyncio.Future[Any]] = [task, self._interruption]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if task.cancel():
            await asyncio.wait([task])
        if task.cancelled() and self._interruption.done():
            raise self._interruption.result()
        return task.result()
