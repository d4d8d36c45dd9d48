"""Refusing a job that could not run, or could not be held to its caps, before a token is spent."""

import os
from importlib.util import find_spec

from council.config.schema import NO_SDK, Settings, servers_of
from council.errors import CouncilError
from council.producer.producer import Producer
from council.records.job import FLEET, JobSpec
from council.records.models import ModelName
from council.records.usage import NANODOLLARS, Quote
from council.routing.policy import Policy
from council.submit.outside_agents import check_agents

MAX_TASK_BYTES = 512 * 1024


def check_seats(producer: Producer, spec: JobSpec, settings: Settings, *, has_repository: bool) -> None:
    """Refuse a job with a member whose model, outside agent or MCP servers no worker could provide."""
    producer.check_chains((seat.models for seat in spec.seats if seat.metered), settings)
    check_agents(producer, spec, spec.seats, settings, has_repository=has_repository)
    _check_servers(producer, spec, settings)


def priced(spec: JobSpec, settings: Settings) -> JobSpec:
    """The job with its arbiters' share of a budget in dollars. A model with no price is refused."""
    if spec.limits.budget_usd is None:
        return spec
    for member in spec.seats:
        if not member.metered:
            raise CouncilError(
                f"--budget-usd cannot hold for {member.name}, which is on its own login (`metered: false`). "
                "Drop one or the other."
            )
    permitted = Policy(spec.max_retention, spec.models).permitted
    chains = [*(seat.models for seat in spec.seats), spec.own_main, spec.replay.chain if spec.replay else ()]
    models = dict.fromkeys(model for chain in chains for model in permitted(chain))
    quotes = {model: quote_for_a_token(model, spec, settings) for model in models}
    rates = [max(quotes[model]) for judge in spec.judges for model in permitted(judge.models)]
    share = spec.plan.arbiter_tokens * max(rates, default=0) / NANODOLLARS
    return spec.model_copy(update={"plan": spec.plan.model_copy(update={"arbiter_usd": share})})


def _check_servers(producer: Producer, spec: JobSpec, settings: Settings) -> None:
    members = [member for member in (*spec.members, *spec.others) if member.mcp]
    workers = producer.store.fleet.workers(FLEET) if members and not producer.embedded else []
    used: set[str] = set()
    for member in members:
        if producer.embedded:
            used.update(servers_of(member, settings.mcp, "your"))
        for worker in workers:
            # A leg goes to any worker that has its provider.
            if ModelName.parse(member.model or "").provider in worker.providers:
                used.update(servers_of(member, worker.mcp, f"worker {worker.id}'s"))
    if used and producer.embedded:
        if find_spec("mcp") is None:
            raise CouncilError(NO_SDK)
        for name in used:
            settings.mcp[name].secrets(name, os.environ)
    if used:
        producer.notify(
            f"Members may call these MCP servers, outside the sandbox: {', '.join(sorted(used))}."
        )


def check_task(task: str) -> None:
    if not task.strip():
        raise CouncilError("The task is empty. Give it as text, as @FILE, or as - to read stdin.")
    if "\0" in task:
        raise CouncilError("The task holds NUL bytes, as UTF-16 and binary files do. Save it as UTF-8 text.")
    try:
        size = len(task.encode())
    except UnicodeEncodeError:
        raise CouncilError("The task is not valid UTF-8. Save it as UTF-8, or retype it.") from None
    if size > MAX_TASK_BYTES:
        raise CouncilError(
            f"The task is over the limit of {MAX_TASK_BYTES // 1024} KiB. Put the material in the repository "
            "and name its files."
        )


def quote_for_a_token(model: str, spec: JobSpec, settings: Settings) -> Quote:
    from council.routing.prices import price_in_job, quote  # The price table is slow to import.

    name = ModelName.parse(model).plain
    price = price_in_job(model, spec, settings)
    if price is None:
        raise CouncilError(
            f"--budget-usd needs every model's price, and that of {name} is unknown. In your own "
            f'council.toml, under [models."{name}"], add `price = {{input = N, output = N}}`, '
            "in dollars for a million tokens."
        )
    return quote(price, 1)
