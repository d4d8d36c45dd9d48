"""Re-running a leg on the main model after its own model failed."""

from council.records.job import JobSpec
from council.records.leg import Ending
from council.records.models import ModelName
from council.records.project import Patch
from council.store import keys
from council.store.leases import Lease
from council.store.stored_leg import StoredLeg
from workers.models.interface import OUTPUT_FLOOR
from workers.services import Services

_LACKING = {
    "children": "the job's other legs need every child that is left",
    "tokens": "the job's other legs need the tokens that are left",
    "stop": "the leg was stopped",
}


async def recover(
    services: Services,
    lease: Lease,
    spec: JobSpec,
    leg: StoredLeg,
    ending: Ending,
    patch: Patch | None,
    first_request: int | None,
) -> str | None:
    """Store the failed attempt and queue the next one, or return why not."""
    store = services.store
    main = spec.main or await services.patiently(store.fleet.main)
    if main is None:
        return "no main model is set"
    name = ModelName.parse(main)
    if name.plain == ModelName.parse(leg.model).plain:
        return "the main model is the one that failed"
    workers = await services.patiently(store.fleet.workers, spec.pool)
    if not any(
        name.provider in providers
        for providers in [services.providers, *(each.providers for each in workers)]
    ):
        return f"no worker has a key for the main model, {main}"
    queue = keys.leg_queue(spec.pool, name.provider)
    needed = first_request or len(spec.task.encode()) + OUTPUT_FLOOR
    answer = await services.patiently(
        store.legs.recover, lease, ending, patch, model=main, queue=queue, tokens_needed=needed
    )
    if answer != "queued":
        return _LACKING[answer]
    services.nudge(queue)
    return None
