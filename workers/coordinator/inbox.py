"""Tells this worker's coordinators when their legs finish."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from council.errors import CouncilError
from workers.services import Services

RECHECK_SECONDS = 5


class Inbox:
    """Listens for finished legs, and wakes the coordinator that waits for each."""

    def __init__(self, services: Services, loop: asyncio.AbstractEventLoop) -> None:
        self._services, self._loop = services, loop
        # A list, as a coordinator that has lost its lease may still be unwinding beside its successor.
        self._waiting: dict[tuple[str, str], list[asyncio.Event]] = {}

    @contextmanager
    def watching(self, job_id: str, leg_id: str) -> Iterator[asyncio.Event]:
        event, key = asyncio.Event(), (job_id, leg_id)
        self._waiting.setdefault(key, []).append(event)
        try:
            yield event
        finally:
            self._waiting[key].remove(event)
            if not self._waiting[key]:
                del self._waiting[key]

    def listen(self) -> None:
        store, checked = self._services.store, time.monotonic()
        while True:
            try:
                finished = [leg] if (leg := store.leases.next_finished(self._services.id)) else []
                # The inbox too is only a nudge: what is popped as a connection breaks is gone.
                if time.monotonic() - checked > RECHECK_SECONDS:
                    finished += store.legs.idle_among(list(self._waiting.copy()))
                    checked = time.monotonic()
            except CouncilError:
                time.sleep(0.5)
                continue
            for each in finished:
                self._loop.call_soon_threadsafe(self._wake, each)

    def _wake(self, leg: tuple[str, str]) -> None:
        for event in self._waiting.get(leg, []):
            event.set()
