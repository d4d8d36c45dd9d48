"""A worker's one event loop, and the work that it holds."""

import asyncio
import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from council.errors import CouncilError
from council.logs import working_on
from council.records.base import FORMAT
from council.store import keys
from council.store.connection import LeaseLost
from workers.active_lease import ActiveLease, HandOver
from workers.clock import AwakeLoop
from workers.coordinator.coordinator import coordinate
from workers.coordinator.inbox import Inbox
from workers.isolation import alone, is_suspect
from workers.legs.runner import run_leg
from workers.services import Services

log = logging.getLogger(__name__)

# Docker kills a container 10 s after asking it to stop.
STEP_BOUNDARY_SECONDS = 6
HAND_OVER_SECONDS = 1.5


class Runtime:
    """Claims jobs and legs, runs each on the event loop, and hands them over when the worker stops."""

    def __init__(self, services: Services, slots: int) -> None:
        self.services, self.slots = services, slots
        # An earlier release may have left work in the queues of its format.
        versions = range(1, FORMAT + 1)
        self.job_queues = [keys.job_queue(services.pool, version) for version in versions]
        abilities: list[tuple[str | None, str | None]] = [
            *((provider, None) for provider in [None, *services.providers]),
            *((each, harness) for harness, providers in services.harnesses.items() for each in providers),
        ]
        self.leg_queues = [
            keys.leg_queue(services.pool, provider, harness, version)
            for version in versions
            for provider, harness in abilities
        ]
        self.draining = False
        self._held: dict[ActiveLease, Future[None]] = {}
        self._claiming = threading.Condition()
        self._suspect: ActiveLease | None = None
        """The leg that has this worker to itself."""
        self._loop = AwakeLoop()
        self._loop.set_default_executor(ThreadPoolExecutor(16, thread_name_prefix="files"))
        self._inbox = Inbox(services, self._loop)

    def start(self) -> None:
        threading.Thread(target=self._loop.run_forever, name="loop", daemon=True).start()
        threading.Thread(target=self._inbox.listen, name="inbox", daemon=True).start()

    @property
    def active_leases(self) -> list[ActiveLease]:
        return list(self._held.copy())

    def claim(self, queue: str) -> Future[None] | None:
        """Start the queue's next work, if it has any."""
        with self._claiming:
            # Waiting keeps the slot taken, so that further nudges go to other workers.
            self._claiming.wait_for(lambda: self._suspect is None or queue in self.job_queues)
            if self.draining or not (lease := self.services.store.leases.claim(queue, self.services.id)):
                return None
            active = ActiveLease(lease, self._loop)
            if is_suspect(lease):
                self._suspect = active
            self._held[active] = done = asyncio.run_coroutine_threadsafe(self._run(active), self._loop)
        done.add_done_callback(lambda _: self._held.pop(active))
        return done

    def _reopen(self, suspect: ActiveLease) -> None:
        """Take other legs again. Off the loop, since a claim may hold the lock while Redis is slow."""

        def reopen() -> None:
            with self._claiming:
                if self._suspect is suspect:
                    self._suspect = None
                    self._claiming.notify_all()

        self._loop.run_in_executor(None, reopen)

    def answer_nudge(self, queue: str) -> None:
        """The body of the Celery task. A leg keeps the task's slot; a coordinator holds none."""
        if queue not in (*self.job_queues, *self.leg_queues):
            return
        with suppress(CouncilError):  # The heartbeat reports it, and the sweep nudges again.
            if (done := self.claim(queue)) and queue not in self.job_queues:
                done.result()

    def drain(self) -> None:
        """Hand everything over: coordinators at once, and legs at their next step boundary."""
        self.draining = True
        with self._claiming:
            held = self._held.copy()
        for active in held:
            active.draining = True
            if active.lease.leg is None:
                active.interrupt(HandOver())
        wait(held.values(), STEP_BOUNDARY_SECONDS)
        for active in held:
            active.interrupt(HandOver())
        wait(held.values(), HAND_OVER_SECONDS)
        wait([asyncio.run_coroutine_threadsafe(self.services.models.close(), self._loop)], 0.5)

    async def _run(self, active: ActiveLease) -> None:
        services, lease = self.services, active.lease
        name = f"job {lease.job}" + (f" leg {lease.leg}" if lease.leg else "")
        working_on(lease.job, lease.leg)
        log.info("Claimed %s", name, extra={"action": "claimed"})
        try:
            try:
                await self._work_on(active)
                log.info("Done with %s", name, extra={"action": "done"})
            except HandOver:
                await services.call_store(services.store.leases.release, lease)
                log.info("Handed over %s", name, extra={"action": "handed_over"})
        except LeaseLost:
            log.info("No longer holding %s", name, extra={"action": "lease_lost"})
        except Exception:
            # Its lease runs out, and it goes to another worker as if this one had died.
            log.exception("Dropped %s", name, extra={"action": "dropped"})
        finally:
            if active is self._suspect:
                self._reopen(active)

    async def _work_on(self, active: ActiveLease) -> None:
        if active.lease.leg is None:
            await coordinate(self.services, active, self._inbox)
        elif active is self._suspect:
            held = self._held.copy()
            others = {each: done for each, done in held.items() if each.lease.leg and each is not active}
            async with alone(self.services, active, others, lambda: self._reopen(active)):
                await run_leg(self.services, active)
        else:
            await run_leg(self.services, active)
