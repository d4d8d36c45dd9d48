"""Which models a job's retention ceiling permits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from council.errors import CouncilError
from council.records.models import ModelName
from council.records.retention import Retention, least_private, permits
from council.records.roster import ModelFacts, stated_retention


@dataclass(frozen=True)
class Policy:
    """Says how private each model is, and whether a job may use it."""

    ceiling: Retention
    registry: Mapping[str, ModelFacts]
    """The submitter's."""
    of_workers: Sequence[Mapping[str, Retention]] = field(default=())
    """What each worker's own config says. That can make a model less private, and never more."""

    def retention(self, model: str) -> Retention:
        name, submitted = ModelName.parse(model).plain, stated_retention(model, self.registry)
        return least_private([submitted, *(each.get(name) for each in self.of_workers)]) or submitted

    def objection(self, model: str) -> str | None:
        retention = self.retention(model)
        if permits(self.ceiling, retention):
            return None
        return f"its retention is {retention}, and the job's ceiling is {self.ceiling}"

    def permitted(self, chain: Sequence[str]) -> list[str]:
        return [model for model in chain if not self.objection(model)]

    def require(self, chain: Sequence[str]) -> list[str]:
        """The permitted models, of which there must be one."""
        if permitted := self.permitted(chain):
            return permitted
        classes = ", ".join(f"{model} is {self.retention(model)}" for model in chain)
        raise CouncilError(
            f"max_retention is {self.ceiling}, but {classes}. Choose another model, raise --max-retention, "
            f'or correct `retention` under [models."{ModelName.parse(chain[0]).plain}"] in your '
            "council.toml (and the workers', if theirs gives one)."
        )
