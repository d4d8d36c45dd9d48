"""Going on with a leg on the main model after its own model failed."""

from council.records.job import JobSpec
from council.records.leg import Ending
from council.records.models import ModelName
from council.records.project import Patch
from council.store.leases import Lease
from council.store.stored_leg import StoredLeg
from workers.dispatch import choose, queue_for
from workers.models.interface import OUTPUT_FLOOR
from workers.models.pricing import quoter_for
from workers.services import Services

_LACKING = {
    "children": "the job's other legs need every child that is left",
    "tokens": "the job's other legs need the tokens that are left",
    "dollars": "the job's other legs need the dollars that are left",
    "time": "the job reached its deadline",
    "stop": "the leg was stopped",
}


async def recover(
    services: Services,
    lease: Lease,
    spec: JobSpec,
    leg: StoredLeg,
    ending: Ending | None,
    patch: Patch | None,
    first_request: int | None,
) -> str | None:
    """Store the failed attempt and queue the next, or return why not. With no `ending`, only answer."""
    store = services.store
    if leg.attempt > 1:
        return "it has been recovered once already"
    chain = spec.own_main or await services.call_store(store.fleet.main_chain)
    if not chain:
        return "no main model is set"
    failed = ModelName.parse(leg.model).plain
    if all(ModelName.parse(model).plain == failed for model in chain):
        return "the main model is the one that failed"
    member = leg.request.member
    main, skipped = await choose(services, spec, chain, tried=[failed, *leg.request.tried], member=member)
    if main is None:
        return "; ".join(f"the main model, {skip.model}, was skipped, as {skip.reason}" for skip in skipped)
    queue = queue_for(spec.pool, member, main)
    needed = first_request or len(spec.task.encode()) + OUTPUT_FLOOR
    quoter = await quoter_for(main, spec, services.settings)
    dollars = quoter(needed - OUTPUT_FLOOR).with_output(OUTPUT_FLOOR) if quoter else 0
    answer = await services.call_store(
        store.legs.recover,
        lease,
        ending,
        patch,
        model=main,
        queue=queue,
        tokens_needed=needed,
        nanodollars_needed=dollars,
    )
    if answer != "queued":
        return _LACKING[answer]
    if ending:
        services.nudge(queue)
    return None
