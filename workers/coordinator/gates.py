"""Waiting for a person. A job with nothing else to do is parked, and holds no worker until it is answered."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from council.records.job import Gate
from council.store.connection import LeaseLost
from council.store.leases import Lease
from workers.services import Services

LOOK_SECONDS = 0.2


class Gates:
    """One job's open gates, and whether it has other work under way."""

    def __init__(self, services: Services, lease: Lease, earlier: Sequence[Gate]) -> None:
        """`earlier` are the gates of the job that this one replays."""
        self._services, self._lease = services, lease
        self._approved_before = {(gate.key, gate.about) for gate in earlier if gate.approved}
        self._open: set[str] = set()
        self._started = self._finished = 0

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Mark a wait for anything but a person, during which the job is not parked."""
        self._started += 1
        try:
            yield
        finally:
            self._finished += 1

    async def wait_at(self, gate: Gate) -> bool:
        call_store, gates = self._services.call_store, self._services.store.gates
        if (gate.key, gate.about) in self._approved_before:
            gate = gate.model_copy(update={"approved": True})
        with self.busy():
            approved = (await call_store(gates.ask, self._lease, gate)).approved
        while approved is None:
            self._open.add(gate.key)
            finished_before = self._finished
            await asyncio.sleep(LOOK_SECONDS)
            # Nothing happened in all that time, so no other branch of the strategy is between two legs.
            if self._started == finished_before and await call_store(
                gates.park, self._lease, list(self._open)
            ):
                raise LeaseLost
            approved = (await call_store(gates.ask, self._lease, gate)).approved
        # This branch goes on now, so one at another gate must not take the job for idle.
        with self.busy():
            self._open.discard(gate.key)
        return approved
