"""The configured aliases and models, as a job submitted now would find them."""

from council.config.schema import Settings
from council.producer.producer import Producer
from council.records.base import Value
from council.records.models import ModelName, is_metered, split_harness
from council.records.result import Skip
from council.records.retention import Retention
from council.records.roster import ModelFacts
from council.routing.chains import chain_of, just_failed, pick


class Alias(Value):
    """An alias, and the model that it would resolve to now."""

    name: str
    chain: tuple[str, ...]
    resolves_to: str | None
    skipped: tuple[Skip, ...]


class RegistryEntry(Value):
    """A model, and whether a job could use it now."""

    model: str
    retention: Retention
    permitted: bool
    trouble: str | None
    """Why a chain would skip it."""
    facts: ModelFacts


def list_registry(producer: Producer, settings: Settings) -> tuple[list[Alias], list[RegistryEntry]]:
    chains = {name: chain_of(name, settings) for name in settings.aliases}
    names = [*settings.members, *settings.judge, *settings.tiers.values(), *filter(None, [settings.main])]
    named = [
        *chains.values(),
        *(chain_of(split_harness(name)[1], settings) for name in names if is_metered(name)),
    ]
    in_use = dict.fromkeys(model for chain in named for model in chain)
    plain = {ModelName.parse(model).plain for model in in_use}
    models = [*in_use, *(model for model in settings.models if model not in plain)]
    if not models:
        return [], []
    policy = producer.policy(settings)
    unhealthy = producer.store.fleet.unhealthy(producer.pool_for(settings), models)
    barred = {model: policy.objection(model) or producer.why_unserved(model, settings) for model in models}

    def alias(name: str) -> Alias:
        chosen = pick(chains[name], barred.get, unhealthy)
        return Alias(name=name, chain=chains[name], resolves_to=chosen.model, skipped=chosen.skipped)

    def entry(model: str) -> RegistryEntry:
        return RegistryEntry(
            model=model,
            retention=policy.retention(model),
            permitted=not policy.objection(model),
            trouble=barred[model] or (just_failed(unhealthy[model]) if model in unhealthy else None),
            facts=settings.models.get(ModelName.parse(model).plain, ModelFacts()),
        )

    return list(map(alias, chains)), list(map(entry, models))
