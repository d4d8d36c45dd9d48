"""Refusing a job whose caps could not be kept."""

from collections.abc import Iterable

from council.config.schema import Settings
from council.errors import CouncilError
from council.records.job import JobSpec
from council.records.models import ModelName
from council.records.roster import Member
from council.records.usage import NANODOLLARS, Quote
from council.routing.policy import Policy


def check_bash_rules(members: Iterable[Member]) -> None:
    for member in members:
        if member.harness and member.bash:
            raise CouncilError(
                f"{member.name} has `bash` rules, but {member.harness} runs commands with tools of its own. "
                "Drop the rules, or the harness."
            )


def priced(spec: JobSpec, settings: Settings) -> JobSpec:
    """Under a budget in dollars: the job with its arbiters' share, if all that it may spend can be priced."""
    if spec.limits.budget_usd is None:
        return spec
    for member in spec.seats:
        if not member.metered:
            raise CouncilError(f"--budget-usd cannot hold for {member.name}, which has `metered: false`.")
    permitted = Policy(spec.max_retention, spec.models).permitted
    chains = [*(seat.models for seat in spec.seats), spec.own_main, spec.replay.chain if spec.replay else ()]
    models = dict.fromkeys(model for chain in chains for model in permitted(chain))
    quotes = {model: _quote_for_a_token(model, spec, settings) for model in models}
    rates = [max(quotes[model]) for judge in spec.judges for model in permitted(judge.models)]
    share = spec.plan.arbiter_tokens * max(rates, default=0) / NANODOLLARS
    return spec.model_copy(update={"plan": spec.plan.model_copy(update={"arbiter_usd": share})})


def _quote_for_a_token(model: str, spec: JobSpec, settings: Settings) -> Quote:
    from council.routing.prices import price_of, quote  # The price table is slow to import.

    name = ModelName.parse(model).plain
    price = price_of(model, spec.models[name].price if name in spec.models else None, settings)
    if price is None:
        raise CouncilError(
            f"--budget-usd needs every model's price, and that of {name} is unknown. In your own "
            f'council.toml, under [models."{name}"], add `price = {{input = N, output = N}}`, '
            "in dollars for a million tokens."
        )
    return quote(price, 1)
