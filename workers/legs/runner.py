"""One attempt from its claim to its commit."""

import asyncio
import errno
import logging
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress

from council.errors import CouncilError
from council.records.failure import Failure
from council.records.job import JobSpec
from council.records.leg import Ending
from council.records.project import Patch
from council.records.retention import least_private
from council.routing.policy import Policy
from council.store.connection import LeaseLost, StoreUnavailable
from council.store.leases import Lease
from council.store.stored_leg import StoredLeg
from workers.active_lease import ActiveLease, HandOver
from workers.errors import DISK_FULL, AttemptFailed
from workers.legs.attempt import AttemptRunner
from workers.legs.recovery import recover
from workers.services import Services

log = logging.getLogger(__name__)

_SIGNAL_LAG_SECONDS = 0.5
"""How much later than its children a worker may hear that it is to stop."""


async def run_leg(services: Services, active: ActiveLease) -> None:
    lease, legs = active.lease, services.store.legs
    assert lease.leg
    if lease.lost_alone:
        error = (
            f"{lease.losses} workers were lost while running it, the last with no other leg, "
            "so it may be what kills them."
        )
        return await services.call_store(
            legs.finish, lease, Ending(failure=Failure.INFRASTRUCTURE, error=error), None
        )

    spec, leg = await services.call_store(
        lambda: (services.spec(lease.job), legs.get(lease.job, lease.leg or ""))
    )
    if objection := await _objection(services, lease, spec, leg):
        ending, patch, first_request = Ending(failure=Failure.PROVIDER, error=objection), None, None
    else:
        ending, patch, first_request = await _attempt(services, active, spec, leg)
        await _hand_over_if_stopping(active, ending)
        if ending.failure and ending.failure.recoverable:
            await _mark_unhealthy(services, spec, leg, ending.failure)
    if ending.failure and ending.failure.recoverable and leg.attempt == 1:
        skipped = await recover(services, lease, spec, leg, ending, patch, first_request)
        if skipped is None:
            return None
        ending = ending.model_copy(update={"recovery_skipped": skipped})
    return await services.call_store(legs.finish, lease, ending, patch)


async def _hand_over_if_stopping(active: ActiveLease, ending: Ending) -> None:
    """Hand over a leg that failed as its worker was stopping: the signal may have hit its commands too."""
    if ending.failure is Failure.INFRASTRUCTURE and not active.draining:
        await asyncio.sleep(_SIGNAL_LAG_SECONDS)
    if active.draining and (ending.failure or (ending.result and not ending.result.passed)):
        raise HandOver


async def _objection(services: Services, lease: Lease, spec: JobSpec, leg: StoredLeg) -> str | None:
    """Why the job's retention ceiling bars this attempt here. If nothing does, record the model's class."""
    if leg.request.kind == "command":
        return None
    policy = Policy(spec.max_retention, spec.models, [services.retention])
    # An agent on a login of its own goes where it likes, whatever model it was given.
    unseen = leg.request.member is not None and not leg.request.member.metered
    if unseen and spec.max_retention != "unknown":
        return f"It has `metered: false`, and the job's ceiling is {spec.max_retention}."
    if objection := policy.objection(leg.model):
        return f"Nothing was sent to {leg.model} from worker {services.id}: {objection}."
    # The attempt may have begun on a worker that says worse of its model.
    retention = least_private([leg.retention, "unknown" if unseen else policy.retention(leg.model)])
    await services.call_store(services.store.legs.describe, lease, "retention", str(retention))
    return None


async def _mark_unhealthy(services: Services, spec: JobSpec, leg: StoredLeg, failure: Failure) -> None:
    with suppress(StoreUnavailable):  # It is only advice, and must not hold up paid work in a full Redis.
        await asyncio.to_thread(services.store.fleet.mark_unhealthy, spec.pool, leg.model, str(failure))


async def _attempt(
    services: Services, active: ActiveLease, spec: JobSpec, leg: StoredLeg
) -> tuple[Ending, Patch | None, int | None]:
    ending, patch = Ending(), None
    resources = AsyncExitStack()
    attempt = AttemptRunner(services, active, spec, leg, resources)

    @contextmanager
    def noting_failure() -> Iterator[None]:
        nonlocal ending
        try:
            yield
        except (LeaseLost, HandOver):
            raise
        except Exception as error:
            failed = _classified(error)
            if not ending.failure:
                ending = ending.model_copy(
                    update={
                        "failure": failed.failure,
                        "error": services.mask(str(failed)),
                        "blameless": failed.blameless,
                        "limit": failed.limit,
                    }
                )

    with noting_failure():
        async with resources:
            with noting_failure():
                ending = await active.guard(attempt.run())
            patch = await attempt.patch()
    if ending.failure and attempt.objections:
        ending = ending.model_copy(update={"text": " ".join(dict.fromkeys(attempt.objections))})
    return ending, patch, attempt.meter.first_request if attempt.meter else None


def _classified(error: Exception) -> AttemptFailed:
    if isinstance(error, AttemptFailed):
        return error
    if isinstance(error, CouncilError):
        return AttemptFailed(Failure.INFRASTRUCTURE, str(error))
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return AttemptFailed(Failure.INFRASTRUCTURE, DISK_FULL)
    log.error("An attempt crashed", exc_info=error, extra={"action": "attempt_crashed"})
    return AttemptFailed(Failure.INFRASTRUCTURE, f"The worker failed: {error!r}. Its log has more.")
