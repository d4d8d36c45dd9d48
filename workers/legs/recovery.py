"""Re-running a leg on the main model after its own model failed."""

from council.records.job import JobSpec
from council.records.leg import Ending
from council.records.models import ModelName
from council.records.project import Patch
from council.store import keys
from council.store.leases import Lease
from council.store.stored_leg import StoredLeg
from workers.models.interface import OUTPUT_FLOOR
from workers.routing import choose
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
    chain = spec.own_main or await services.patiently(store.fleet.main_chain)
    if not chain:
        return "no main model is set"
    failed = ModelName.parse(leg.model).plain
    if all(ModelName.parse(model).plain == failed for model in chain):
        return "the main model is the one that failed"
    main, skipped = await choose(services, spec, chain, tried=[failed, *leg.request.tried])
    if main is None:
        return "; ".join(f"the main model, {skip.model}, was skipped, as {skip.reason}" for skip in skipped)
    name = ModelName.parse(main)
    queue = keys.leg_queue(spec.pool, name.provider)
    needed = first_request or len(spec.task.encode()) + OUTPUT_FLOOR
    answer = await services.patiently(
        store.legs.recover, lease, ending, patch, model=main, queue=queue, tokens_needed=needed
    )
    if answer != "queued":
        return _LACKING[answer]
    services.nudge(queue)
    return None
