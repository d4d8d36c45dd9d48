"""Refusing a job whose outside agents could not run, or could not be held to what it asks."""

import os
from collections.abc import Sequence
from functools import partial

from council.config.harnesses import TASK
from council.config.schema import Settings
from council.errors import CouncilError
from council.producer.producer import Producer
from council.records.job import FLEET, JobSpec
from council.records.models import UNMETERED
from council.records.result import Worker
from council.records.roster import Member
from council.routing.harnesses import ARGUMENT_BYTES, check_pairing, find_harness, program_of


def check_harnesses(producer: Producer, spec: JobSpec, settings: Settings, *, has_repository: bool) -> None:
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
            _check_task(member.harness, spec.task, settings)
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
    """What only the built-in loop can provide or enforce."""
    restricted = member.tools not in (Member.model_fields["tools"].default, member.read_only().tools)
    traits = {"skills": member.skills, "mcp": member.mcp, "tools": restricted}
    for trait in filter(traits.get, traits):
        raise CouncilError(
            f"{member.name}: `{trait}` cannot be applied to an outside agent. "
            f"Drop it, or the harness {member.harness}."
        )


def _check_task(name: str, task: str, settings: Settings) -> None:
    harness = find_harness(name, settings)
    as_argument = harness.task == "argument" and any(TASK in word for word in harness.command)
    if as_argument and len(task.encode()) > ARGUMENT_BYTES:
        raise CouncilError(
            f"{name} takes its task as an argument, which holds at most {ARGUMENT_BYTES:,} bytes. "
            "Put the material in the repository and name its files."
        )
