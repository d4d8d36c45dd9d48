"""Refusing a job that could not run, or could not be held to its caps, before a token is spent."""

import os
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec

from council.config.harnesses import TASK
from council.config.schema import NO_SDK, Settings, servers_of
from council.errors import CouncilError
from council.producer.producer import Producer
from council.records.job import FLEET, JobSpec
from council.records.models import UNMETERED, ModelName
from council.records.result import Worker
from council.records.roster import Member
from council.records.usage import NANODOLLARS, Quote
from council.routing.harnesses import ARGUMENT_BYTES, check_pairing, find_harness, program_of
from council.routing.policy import Policy

MAX_TASK_BYTES = 512 * 1024


def check_seats(producer: Producer, spec: JobSpec, settings: Settings, *, has_repository: bool) -> None:
    """Refuse a job with a member whose model, outside agent or MCP servers no worker could provide."""
    producer.check_chains((seat.models for seat in spec.seats if seat.metered), settings)
    _check_harnesses(producer, spec, settings, has_repository=has_repository)
    _check_servers(producer, spec, settings)


def priced(spec: JobSpec, settings: Settings) -> JobSpec:
    """The job with its arbiters' share of a budget in dollars. A model with no price is refused."""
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


def _check_harnesses(producer: Producer, spec: JobSpec, settings: Settings, *, has_repository: bool) -> None:
    for member in (*spec.members, *spec.others):
        if not member.harness:
            if not member.metered:
                raise CouncilError(
                    f"{member.name}: `metered: false` is for outside agents. Name a `harness`."
                )
            continue
        if not has_repository:
            raise CouncilError(f"{member.name}: {member.harness} works in a repository. Add --repo DIR.")
        _check_traits(member)
        check_runnable(producer, member, producer.policy(settings).permitted(member.models), settings)
        if producer.embedded:
            _check_argument_size(member.harness, spec.task, settings)
        if not member.metered:
            producer.notify(
                f"warning: {member.name} is not metered. Only its {spec.limits.leg_minutes:g} minutes cap it."
            )


def check_runnable(producer: Producer, member: Member, chain: Sequence[str], settings: Settings) -> None:
    """Refuse unless the member's harness can run on some model of the chain."""
    assert member.harness
    check = _check_here if producer.embedded else partial(_check_fleet, producer.store.fleet.workers(FLEET))
    faults = []
    for model in chain:
        try:
            return check(member.harness, member.provider_on(model), settings)
        except CouncilError as error:
            faults.append(str(error))
    raise CouncilError(" ".join(dict.fromkeys(faults)))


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


def _check_here(name: str, provider: str, settings: Settings) -> None:
    program_of(name, find_harness(name, settings))
    check_pairing(name, provider, settings, os.environ)


def _check_fleet(workers: Sequence[Worker], name: str, provider: str, _: Settings) -> None:
    paired = {each for worker in workers for each in worker.harnesses.get(name, ())}
    if workers and not paired:
        raise CouncilError(
            f"No running worker has the harness {name}. Install its program on one, and restart that "
            "worker; a harness that is not a preset goes in the worker's own council.toml."
        )
    if workers and provider == UNMETERED and provider not in paired:
        raise CouncilError(
            f"No running worker can run {name} unmetered. That takes `login` under [harnesses.{name}] "
            "in the worker's council.toml."
        )
    if workers and provider not in paired:
        raise CouncilError(
            f"No running worker can run {name} on {provider} models. "
            f"It can use these providers: {', '.join(sorted(paired - {UNMETERED})) or 'none'}."
        )


def _check_traits(member: Member) -> None:
    """Refuse an outside agent what only the built-in loop can provide or enforce."""
    if member.bash:
        raise CouncilError(
            f"{member.name} has `bash` rules, but {member.harness} runs commands with tools of its own. "
            "Drop the rules, or the harness."
        )
    restricted = member.tools not in (Member.model_fields["tools"].default, member.read_only().tools)
    traits = {"skills": member.skills, "mcp": member.mcp, "tools": restricted}
    for trait in filter(traits.get, traits):
        raise CouncilError(
            f"{member.name}: `{trait}` cannot be applied to an outside agent. "
            f"Drop it, or the harness {member.harness}."
        )


def _check_argument_size(name: str, task: str, settings: Settings) -> None:
    harness = find_harness(name, settings)
    as_argument = harness.task == "argument" and any(TASK in word for word in harness.command)
    if as_argument and len(task.encode()) > ARGUMENT_BYTES:
        raise CouncilError(
            f"{name} takes its task as an argument, which holds at most {ARGUMENT_BYTES:,} bytes. "
            "Put the material in the repository and name its files."
        )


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
