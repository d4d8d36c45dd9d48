"""Who works on a job: its members, its judges and whoever its parameters name, each with a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from council.config.aliases import is_alias
from council.config.reading.nodes import NodeError
from council.config.rosters import Rosters
from council.config.schema import Settings
from council.errors import CouncilError, ParamError
from council.records.job import Plan
from council.records.models import is_metered, split_harness
from council.records.roster import Member
from council.routing.chains import chain_of
from council.routing.policy import Policy
from council.routing.tiers import model_for, tiered, unset_tier
from council.strategy.definition import Params, Seat, Seats, Strategy, snake_cased

_ELSEWHERE = "in council.toml, which `council init` writes from the keys it finds"
_ARBITER = Member(
    agent="arbiter",
    prompt="You are an impartial arbiter. You compare anonymous candidates on their merits alone.",
    tools=(),
)


@dataclass(frozen=True)
class Brief:
    """What the user has said of a job, from which its lineup is made."""

    task: str
    params: Mapping[str, object]
    rosters: Rosters
    settings: Settings
    writes_code: bool
    members: tuple[Member, ...] = ()
    judges: tuple[Member, ...] = ()
    """Both are empty unless they are seated already, as a follow-up's are."""


@dataclass(frozen=True)
class Lineup:
    """Everyone whom a strategy needs, with its checked parameters and its plan."""

    members: tuple[Member, ...]
    judges: tuple[Member, ...]
    others: tuple[Member, ...]
    params: Params
    plan: Plan


def line_up(strategy: Strategy[Any], brief: Brief) -> Lineup:
    """Check the parameters, seat everyone, and have the strategy make its plan."""
    rosters, settings, values = brief.rosters, brief.settings, snake_cased(brief.params)
    named = {name: value for name in strategy.seats if (value := values.pop(name, None)) not in (None, "")}
    contract = _pop_contract(values, strategy, rosters)
    parsed = strategy.parse(values)  # A misspelt parameter is the likelier fault, so it is reported first.

    members = tuple(with_chain(member, member.models, settings) for member in brief.members)
    members = members or seat_members(
        rosters, settings, "operator" if brief.writes_code else "advisor", brief.task
    )
    members, others = _moved_to_params(strategy, members, named)
    if contract:
        members = tuple(member.model_copy(update={"contract": contract}) for member in members)

    if not strategy.has_judges(parsed):
        judges: tuple[Member, ...] = ()
    elif brief.judges and "judge" not in named:
        judges = tuple(with_chain(judge, judge.models, settings) for judge in brief.judges)
    else:
        judges = _judges(named.pop("judge", None), rosters, settings)

    for name, mark in strategy.seats.items():
        if name in named or mark.impartial:
            others[name] = _fill(name, mark, named.get(name), members, rosters, settings)
    params = strategy.parse(values | others)
    plan = strategy.plan(
        Seats(brief.task, members, judges, settings.verify if brief.writes_code else None), params
    )
    return Lineup(members, judges, tuple(others.values()), params, plan)


def _moved_to_params(
    strategy: Strategy[Any], members: tuple[Member, ...], named: dict[str, object]
) -> tuple[tuple[Member, ...], dict[str, Member]]:
    """The roster without those who fill a parameter, such as its tester, and those by parameter.

    A parameter that is filled so is removed from `named`.
    """
    moved: dict[str, Member] = {}
    for name in (name for name, seat in strategy.seats.items() if seat.from_roster):
        if found := [member for member in members if member.agent == name]:
            if found[1:] or len(found) == len(members):
                raise CouncilError(f"The roster may hold one {name}, beside members that do the task.")
            members = tuple(member for member in members if member.agent != name)
            if named.get(name, name) == name:  # A preset asks only for some such agent.
                named.pop(name, None)
                moved[name] = found[0]
    return members, moved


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
    """The member with its name and its model. A harness in `model` goes before the member's own."""
    harness, plain = split_harness(model)
    agent = {"harness": harness or member.harness, "metered": member.metered and is_metered(model)}
    return with_model(member.model_copy(update={"name": name, **agent}), plain, settings)


def seat_judges(models: Sequence[str], settings: Settings, seat: Member = _ARBITER) -> tuple[Member, ...]:
    if not models:
        raise CouncilError(f"No judge was given. Pass --judge MODEL, or set `judge` {_ELSEWHERE}.")
    names = ["arbiter", *(f"arbiter-{seat}" for seat in range(2, len(models) + 1))]
    return tuple(seated(seat, name, model, settings) for name, model in zip(names, models, strict=True))


def in_place_of(earlier: Member, judges: Sequence[Member]) -> tuple[Member, ...]:
    """These judges, with the agent and instructions of an earlier one."""
    persona = {field: getattr(earlier, field) for field in ("agent", "prompt", "role", "skills")}
    return tuple(judge.model_copy(update=persona) for judge in judges)


def without_stale_weights(params: Mapping[str, Any], judges: Sequence[Member]) -> dict[str, Any]:
    """The parameters, less `weights` if those are for a panel of another size."""
    return {key: value for key, value in params.items() if key != "weights" or len(value) == len(judges)}


def with_model(member: Member, name: str, settings: Settings) -> Member:
    """The member on a model, or on what an alias stands for. Refused if the ceiling permits none of it."""
    return with_chain(member, chain_of(name, settings), settings)


def with_chain(member: Member, chain: tuple[str, ...], settings: Settings) -> Member:
    if not member.metered and settings.max_retention != "unknown":
        raise CouncilError(
            f"max_retention is {settings.max_retention}, but {member.name} is on its own login, so council "
            "cannot tell where it sends your code. Meter it, or leave it out."
        )
    first, *_ = Policy(settings.max_retention, settings.models).require(chain)
    return member.model_copy(update={"model": first, "chain": chain if len(chain) > 1 else ()})


def contract_params(strategy: Strategy[Any]) -> set[str]:
    """The spellings of the parameter that every strategy has, unless it declares its own."""
    return {"contract", "output_contract"} - set(strategy.params.model_fields)


def _pop_contract(
    values: dict[str, object], strategy: Strategy[Any], rosters: Rosters
) -> dict[str, Any] | None:
    """Remove the contract from the parameters, and return its JSON Schema."""
    names = contract_params(strategy)
    given = [value for name in names if (value := values.pop(name, None)) not in (None, "")]
    if len(given) > 1:
        raise ParamError("output_contract", "it is another spelling of contract. Give one.")
    return rosters.contract(given[0], "--param contract") if given else None


def _judges(named: object, rosters: Rosters, settings: Settings) -> tuple[Member, ...]:
    """Seat the judges. An arbiter is made from its agent alone, never from a competitor's seat."""
    if named is None or _is_model(named, settings):
        return seat_judges([str(named)] if named else settings.judge, settings)
    agent = _member(named, "judge", rosters)
    pinned_here = isinstance(named, Mapping) and named.get("model")
    models = [agent.model] if agent.model and (pinned_here or not settings.judge) else settings.judge
    seat = _ARBITER.model_copy(update={"harness": agent.harness, "metered": agent.metered})
    return in_place_of(agent, seat_judges(models, settings, seat))


def _fill(
    name: str, mark: Seat, value: object, members: tuple[Member, ...], rosters: Rosters, settings: Settings
) -> Member:
    """Whoever takes a parameter's seat. `value` is None if the user has named nobody."""
    if mark.impartial:
        members = tuple(each.model_copy(update={"role": None}) for each in members)
    index = mark.stands_for
    seat = members[index] if index is not None and index < len(members) else None
    if mark.impartial and settings.judge:  # In place of the model that it would inherit.
        seat = seat and _seat_from_param(name, settings.judge[0], seat, (), rosters, settings)
        members = tuple(seated(each, each.name, settings.judge[0], settings) for each in members)
    if value is None:
        return (seat or members[0]).model_copy(update={"name": name})
    return _seat_from_param(name, value, seat, members, rosters, settings)


def _seat_from_param(
    name: str,
    value: object,
    seat: Member | None,
    members: tuple[Member, ...],
    rosters: Rosters,
    settings: Settings,
) -> Member:
    """The member that a parameter names. What it leaves unsaid comes from the roster's `seat`, if any."""
    if _is_model(value, settings):
        agent = seat or _member(name if name in ("scout", "tester") else "advisor", name, rosters)
        return seated(agent.model_copy(update={"harness": None, "metered": True}), name, str(value), settings)
    member = _member(value, name, rosters)
    if member.tier and not member.model:
        member = member.model_copy(update={"model": model_for(member.tier, settings)})
    said = (
        {key.replace("outputContract", "contract") for key, each in value.items() if each not in (None, "")}
        if isinstance(value, Mapping)
        else set()
    )
    said |= {"model"} if member.tier and member.model else set()
    said |= {"tools"} if "read_only" in said else set()
    # The roster's own entry for that agent, if it has one; else the seat that the parameter stands for.
    kin = [each for each in (seat, *members) if each and each.agent == member.agent] if seat else []
    source = kin[0] if kin else seat
    inherited = {
        "model",
        "role",
        "skills",
        "mcp",
        "contract",
        *(["tools", "bash", "max_steps"] if kin else []),
    } - said
    update = {
        field: getattr(source, field) for field in inherited if source and (kin or not getattr(member, field))
    }
    if source and "model" in update and not member.harness:
        update |= {"harness": source.harness, "metered": source.metered}
    member = member.model_copy(update=update | {"name": name})
    if member.model and "model" not in update:
        return with_model(member, member.model, settings)
    return with_chain(member, (source if source and member.model else members[0]).models, settings)


def _member(value: object, name: str, rosters: Rosters) -> Member:
    if not isinstance(value, str | Mapping):
        raise ParamError(name, 'should be an agent\'s name, a model, or a map such as {"agent": "reviewer"}.')
    try:
        return rosters.member(value, name)
    except NodeError as error:
        if error.where != name:  # The fault is in the agent's own file.
            raise
        raise ParamError(name, error.problem) from None


def _is_model(value: object, settings: Settings) -> bool:
    return isinstance(value, str) and ("/" in value or is_alias(split_harness(value)[1], settings.aliases))
