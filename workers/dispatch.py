"""Where a leg goes: its queue, and the model of its chain that the fleet can serve at this moment."""

from collections.abc import Sequence

from council.records.job import JobSpec
from council.records.models import ModelName
from council.records.roster import Member, ModelFacts
from council.routing.chains import Pick, pick
from council.routing.media import why_unfit
from council.routing.policy import Policy
from council.store import keys
from workers.models.pricing import quoter_for
from workers.services import Services


def queue_for(pool: str, member: Member | None, model: str | None) -> str:
    """The queue for a leg. A member keeps its harness, whichever model it runs on."""
    if not (member and model):
        return keys.leg_queue(pool, None)
    return keys.leg_queue(pool, member.provider_on(model), member.harness)


async def choose(
    services: Services,
    spec: JobSpec,
    chain: Sequence[str],
    *,
    tried: Sequence[str],
    member: Member | None,
) -> Pick:
    had_a_turn = {ModelName.parse(model).plain for model in tried}
    fleet = services.store.fleet
    workers, unhealthy = await services.call_store(
        lambda: (fleet.workers(spec.pool), fleet.unhealthy(spec.pool, chain))
    )
    served = set(services.providers).union(*(worker.providers for worker in workers))
    lack = "no worker has a key for it"
    if member and (harness := member.harness):
        offered = [services.harnesses, *(worker.harnesses for worker in workers)]
        served = {provider for each in offered for provider in each.get(harness, ())}
        lack = f"no worker can run {harness} on it"
    # Any worker may claim the leg, so each one's word counts.
    policy = Policy(spec.max_retention, spec.models, [services.retention, *(w.retention for w in workers)])
    unpriced = {
        model: "its price is unknown, and the job has a budget in dollars"
        for model in chain
        if spec.limits.budget_usd and not await quoter_for(model, spec, services.settings)
    }

    def why_barred(model: str) -> str | None:
        name = ModelName.parse(model)
        unserved = None if (member.provider_on(model) if member else name.provider) in served else lack
        repeated = "it has tried this work already" if name.plain in had_a_turn else None
        unfit = why_unfit(model, spec.models.get(name.plain, ModelFacts()), spec.attachments)
        return repeated or policy.objection(model) or unpriced.get(model) or unfit or unserved

    return pick(chain, why_barred, unhealthy)
