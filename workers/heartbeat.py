"""The thread that renews this worker's leases, and picks up what other workers have dropped."""

import logging
import threading
import time
from importlib.metadata import version

from council.broker import nudge
from council.errors import CouncilError
from council.records.failure import Failure
from council.records.result import Worker
from council.store.connection import LeaseLost
from workers.errors import LATE, STOPPED, AttemptFailed
from workers.runtime import Runtime

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.5
# After an outage every lease looks expired, so its holder gets this long to renew it.
GRACE_SECONDS = 2.5


class Heartbeat:
    """Tells Redis that this worker is alive, and tells the worker which leases it has lost."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._services = services = runtime.services
        self._store = services.store
        self._self = Worker(
            id=services.id,
            pool=services.pool,
            version=version("council"),
            providers=tuple(services.providers),
            slots=services.identity.slots,
            processes=services.identity.processes,
            busy=0,
            jobs=0,
            sandbox=services.workspaces.unsandboxed is None,
            retention=services.retention,
            mcp=tuple(services.settings.mcp),
            harnesses=services.harnesses,
        )
        self._reported: set[str] = set()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join(BEAT_SECONDS)

    def _beat(self) -> None:
        steady_since = last_beat = float("-inf")
        trouble = None
        while not self._stopped.is_set():
            try:
                caught_up = self._store.writes.catch_up()
                self._renew()
                now = time.time()  # The monotonic clock would not show that the machine has slept.
                if abs(now - last_beat) > GRACE_SECONDS or not caught_up:
                    steady_since = now
                last_beat = now
                if now - steady_since > GRACE_SECONDS:
                    self._store.leases.reap()
                if caught_up and not self._runtime.draining:
                    self._sweep()
                if trouble:
                    log.info("Redis is back", extra={"action": "redis_back"})
                trouble = None
            except Exception as error:
                if str(error) != trouble:
                    log.warning(
                        "%s",
                        error,
                        exc_info=not isinstance(error, CouncilError),
                        extra={"action": "heartbeat_failed"},
                    )
                trouble = str(error)
            self._stopped.wait(BEAT_SECONDS)

    def _renew(self) -> None:
        active_leases = self._runtime.active_leases
        busy = sum(active.lease.leg is not None for active in active_leases)
        self._self = self._self.model_copy(update={"busy": busy, "jobs": len(active_leases) - busy})
        states = self._store.leases.renew(self._self, [active.lease for active in active_leases])
        for active, state in zip(active_leases, states, strict=True):
            if state == "lost":
                active.interrupt(LeaseLost())
            elif state == "late":
                active.interrupt(AttemptFailed(Failure.TIMEOUT, LATE))
            elif state == "stop":
                active.interrupt(AttemptFailed(Failure.ABORT, STOPPED))

    def _sweep(self) -> None:
        """Make up for nudges that were lost, or never sent."""
        runtime = self._runtime
        backlog = self._store.leases.backlog([*runtime.job_queues, *runtime.leg_queues])
        # A coordinator needs no slot, so it does not wait for one.
        for queue in runtime.job_queues:
            for _ in range(min(backlog.pop(queue)[0], 32)):
                runtime.claim(queue)
        for queue, (ready, nudges) in backlog.items():
            for _ in range(min(ready - nudges, runtime.slots - self._self.busy)):
                nudge(self._services.celery, queue)
        for job_id in set(self._store.fleet.newer_jobs(self._services.pool)) - self._reported:
            self._reported.add(job_id)
            log.warning(
                "Leaving job %s unclaimed: it is from a newer council. Upgrade this worker.",
                job_id,
                extra={"action": "job_too_new", "job": job_id},
            )
