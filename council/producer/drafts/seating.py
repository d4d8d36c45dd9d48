"""Who sits on a job: its members and judges, each with a model."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from council.config.rosters import Rosters
from council.config.schema import Settings
from council.errors import CouncilError
from council.records.models import split_harness
from council.records.roster import Member
from council.routing.chains import chain_of
from council.routing.policy import Policy
from council.routing.tiers import tiered, unset_tier

_ELSEWHERE = "in council.toml, which `council init` writes from the keys it finds"
_ARBITER = "You are an impartial arbiter. You compare anonymous candidates on their merits alone."


def seat_members(rosters: Rosters, settings: Settings, default_agent: str, task: str) -> tuple[Member, ...]:
    if settings.team:
        members = rosters.team(settings.team)
    elif settings.members or settings.tiers:
        members = [rosters.member(default_agent, "-m").model_copy(update={"model": None})] * (
            len(settings.members) or 1
        )
    else:
        raise CouncilError(f"No members were given. Pass -m MODEL for each, or list `members` {_ELSEWHERE}.")
    members = [tiered(member, task, settings) for member in members]
    unpinned = [member for member in members if member.model is None]
    if unpinned and not settings.members and unpinned[0].tier:
        raise unset_tier(unpinned[0].tier)
    if unpinned and not settings.members:
        raise CouncilError(
            f"In team {settings.team}, {unpinned[0].agent} has no model. Pass -m MODEL, give the member a "
            f"`model`, or list `members` {_ELSEWHERE}."
        )
    dealt = cycle(settings.members)
    return tuple(
        seated(member, f"{member.agent}-{seat}", member.model or next(dealt), settings)
        for seat, member in enumerate(members, 1)
    )


def seated(member: Member, name: str, model: str, settings: Settings) -> Member:
    """`model` may name a harness too, which goes before the member's own."""
    harness, model = split_harness(model)
    named = member.model_copy(update={"name": name, "harness": harness or member.harness})
    return with_model(named, model, settings)


def seat_judges(models: Sequence[str], settings: Settings) -> tuple[Member, ...]:
    if not models:
        raise CouncilError(f"No judge was given. Pass --judge MODEL, or set `judge` {_ELSEWHERE}.")
    names = ["arbiter", *(f"arbiter-{seat}" for seat in range(2, len(models) + 1))]
    return tuple(
        with_model(Member(agent="arbiter", name=name, prompt=_ARBITER, tools=()), model, settings)
        for name, model in zip(names, models, strict=True)
    )


def in_place_of(earlier: Member, judges: Sequence[Member]) -> tuple[Member, ...]:
    """These judges, with the agent and instructions of an earlier one."""
    persona = {field: getattr(earlier, field) for field in ("agent", "prompt", "role", "skills")}
    return tuple(judge.model_copy(update=persona) for judge in judges)


def without_stale_weights(params: Mapping[str, Any], judges: Sequence[Member]) -> dict[str, Any]:
    """The weights of a panel say nothing of one of another size."""
    return {key: value for key, value in params.items() if key != "weights" or len(value) == len(judges)}


def with_model(member: Member, name: str, settings: Settings) -> Member:
    """The member on a model, or on what an alias stands for. Refused if the ceiling permits none of it."""
    return with_chain(member, chain_of(name, settings), settings)


def with_chain(member: Member, chain: tuple[str, ...], settings: Settings) -> Member:
    if not member.metered and settings.max_retention != "unknown":
        raise CouncilError(
            f"max_retention is {settings.max_retention}, but {member.name} has `metered: false`, so council "
            "cannot tell where it sends your code. Meter it, or leave it out."
        )
    first, *_ = Policy(settings.max_retention, settings.models).require(chain)
    return member.model_copy(update={"model": first, "chain": chain if len(chain) > 1 else ()})
