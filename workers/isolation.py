"""Running a leg that may be what kills its workers with no other leg beside it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress

from council.store.connection import LeaseLost
from council.store.leases import Lease
from workers.active_lease import ActiveLease
from workers.errors import AttemptFailed
from workers.services import Services

log = logging.getLogger(__name__)

SUSPECT_LOSSES = 2
"""One lost worker says nothing against the legs that it ran."""


def is_suspect(lease: Lease) -> bool:
    return lease.leg is not None and lease.losses >= SUSPECT_LOSSES and not lease.lost_alone


@asynccontextmanager
async def alone(
    services: Services,
    suspect: ActiveLease,
    others: Mapping[ActiveLease, Future[None]],
    reopen: Callable[[], None],
) -> AsyncIterator[None]:
    """Hand the worker's other legs over, and record that the suspect is alone, so that a loss is its own.

    The first time, `reopen` lets others in once it gets past the step at which it was lost. Legs that were
    merely unlucky would otherwise take a worker each to their end.
    """
    lease, mark = suspect.lease, services.store.leases.mark_alone
    log.info("Running it alone, as it has lost %d workers", lease.losses, extra={"action": "isolated"})
    for active in others:
        active.draining = True
    if others:
        with suppress(AttemptFailed):  # It was stopped meanwhile, which its attempt will find too.
            await suspect.guard(asyncio.wait([asyncio.wrap_future(done) for done in others.values()]))
    await services.call_store(mark, lease, True)

    async def reopen_after_a_step() -> None:
        await suspect.progressed.wait()
        with suppress(LeaseLost):
            await services.call_store(mark, lease, False)
            reopen()

    watching = asyncio.create_task(reopen_after_a_step()) if lease.losses == SUSPECT_LOSSES else None
    try:
        yield
    finally:
        if watching:
            watching.cancel()
