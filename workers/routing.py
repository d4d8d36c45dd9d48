"""Choosing among a chain's models by what the fleet knows at this moment."""

from collections.abc import Sequence

from council.records.job import JobSpec
from council.records.models import ModelName
from council.routing.chains import Pick, pick
from council.routing.policy import Policy
from workers.services import Services


async def choose(
    services: Services,
    spec: JobSpec,
    chain: Sequence[str],
    *,
    tried: Sequence[str],
    needs_key: bool = True,
) -> Pick:
    had_a_turn = {ModelName.parse(model).plain for model in tried}
    fleet = services.store.fleet
    workers, unhealthy = await services.patiently(
        lambda: (fleet.workers(spec.pool), fleet.unhealthy(spec.pool, chain))
    )
    served = set(services.providers).union(*(worker.providers for worker in workers))
    # Any worker may claim the leg, so each one's word counts.
    policy = Policy(spec.max_retention, spec.models, [services.retention, *(w.retention for w in workers)])

    def why_barred(model: str) -> str | None:
        name = ModelName.parse(model)
        unserved = "no worker has a key for it" if needs_key and name.provider not in served else None
        repeated = "it has tried this work already" if name.plain in had_a_turn else None
        return repeated or policy.objection(model) or unserved

    return pick(chain, why_barred, unhealthy)
