"""Refusing an outside agent that could not run, and allowing for what one costs."""

import os
from collections.abc import Sequence
from functools import partial

from council.config.schema import Settings
from council.errors import CouncilError
from council.producer.producer import Producer
from council.records.job import FLEET, JobSpec
from council.records.models import UNMETERED
from council.records.result import Worker
from council.records.roster import Member
from council.routing.harnesses import (
    ARGUMENT_BYTES,
    OWN_PROMPT_TOKENS,
    check_login_exists,
    check_pairing,
    find_harness,
    program_of,
)
from council.routing.media import tokens_of


def check_agents(
    producer: Producer, spec: JobSpec, seats: Sequence[Member], settings: Settings, *, has_repository: bool
) -> None:
    """Refuse these seats' outside agents unless they can run, and say which the budget cannot see."""
    for member in seats:
        if not member.harness:
            if not member.metered:
                raise CouncilError(
                    f"{member.name}: `metered: false` is for outside agents. Name a `harness`."
                )
            continue
        # It is a job's repository that carries this setting to a fleet's workers.
        if settings.sandbox == "required" and not (has_repository or producer.embedded):
            raise CouncilError(
                f'{member.name}: on a fleet, `sandbox = "required"` needs a repository. Add --repo DIR.'
            )
        _check_traits(member)
        check_runnable(producer, member, producer.policy(settings).permitted(member.models), settings)
        if producer.embedded and find_harness(member.harness, settings).takes_argument:
            _check_argument_size(member, spec)
    if unseen := [member.name for member in seats if not member.metered]:
        producer.notify(
            f"warning: the budget cannot see what is spent on a login, by {', '.join(unseen)}. "
            f"Only {spec.limits.leg_minutes:g} minutes a leg cap it, not tokens or steps."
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


def with_judges_prompts(spec: JobSpec) -> JobSpec:
    """The job, holding back what its metered outside judges send beside each of a ballot's two orders."""
    more = 2 * OWN_PROMPT_TOKENS * sum(bool(judge.harness) and judge.metered for judge in spec.judges)
    plan = spec.plan.model_copy(update={"arbiter_tokens": spec.plan.arbiter_tokens + more})
    return spec.model_copy(update={"plan": plan})


def _check_here(name: str, provider: str, settings: Settings) -> None:
    program_of(name, harness := find_harness(name, settings))
    check_pairing(name, provider, settings, os.environ)
    if provider == UNMETERED:
        check_login_exists(name, harness)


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


def _check_argument_size(member: Member, spec: JobSpec) -> None:
    """Refuse a task too long for an argument. A judge's must hold the candidates too."""
    attached = " and the text of --file" if spec.attachments else ""
    most = ARGUMENT_BYTES // 2 if member in spec.judges else ARGUMENT_BYTES
    if len(spec.task.encode()) + tokens_of(spec.attachments, "").bound > most:
        raise CouncilError(
            f"{member.harness} takes its task as an argument, which holds at most {most:,} bytes "
            f"of it{attached}. Put the material in the repository and name its files."
        )
