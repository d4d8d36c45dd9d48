"""Everyone whom one strategy needs: its roster, its judges, and the members that its parameters name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from council.config.aliases import is_alias
from council.config.rosters import Rosters
from council.config.schema import Settings
from council.errors import CouncilError
from council.producer.drafts.seating import (
    in_place_of,
    seat_judges,
    seat_members,
    seated,
    with_chain,
    with_model,
)
from council.records.job import Plan
from council.records.models import split_harness
from council.records.roster import Member
from council.routing.tiers import model_for
from council.strategy.definition import Params, Seats, Strategy, snake_cased


@dataclass(frozen=True)
class Cast:
    members: tuple[Member, ...]
    judges: tuple[Member, ...]
    others: tuple[Member, ...]
    params: Params
    plan: Plan


def cast(
    strategy: Strategy[Any],
    task: str,
    given: Mapping[str, object],
    rosters: Rosters,
    settings: Settings,
    *,
    writes_code: bool,
    members: tuple[Member, ...] = (),
    judges: tuple[Member, ...] = (),
) -> Cast:
    """`members` and `judges` are those that are seated already."""
    values = snake_cased(given)
    named = {name: value for name in strategy.seats if (value := values.pop(name, None)) not in (None, "")}
    contract = _contract(values, strategy, rosters)
    parsed = strategy.parse(values)  # A misspelt parameter is the likelier fault, so it is reported first.
    members = tuple(with_chain(member, member.models, settings) for member in members)
    members = members or seat_members(rosters, settings, "operator" if writes_code else "advisor", task)
    if contract:
        members = tuple(member.model_copy(update={"contract": contract}) for member in members)
    if not strategy.has_judges(parsed):
        judges = ()
    elif judges and "judge" not in named:
        judges = tuple(with_chain(judge, judge.models, settings) for judge in judges)
    else:
        judges = _judges(named.pop("judge", None), rosters, settings)
    others = {}
    for name, value in named.items():
        index = strategy.seats[name].stands_for
        seat = members[index] if index is not None and index < len(members) else None
        others[name] = _seated(name, value, seat, members, rosters, settings)
    params = strategy.parse(values | others)
    plan = strategy.plan(Seats(task, members, judges, settings.verify if writes_code else None), params)
    return Cast(members, judges, tuple(others.values()), params, plan)


def contract_params(strategy: Strategy[Any]) -> set[str]:
    """The spellings of the parameter that every strategy has, unless it declares its own."""
    return {"contract", "output_contract"} - set(strategy.params.model_fields)


def _contract(values: dict[str, object], strategy: Strategy[Any], rosters: Rosters) -> dict[str, Any] | None:
    """Takes it out of `values`."""
    names = contract_params(strategy)
    given = [value for name in names if (value := values.pop(name, None)) not in (None, "")]
    if len(given) > 1:
        raise CouncilError("--param outputContract is another spelling of contract. Give one.")
    return rosters.contract(given[0], "--param contract") if given else None


def _judges(named: object, rosters: Rosters, settings: Settings) -> tuple[Member, ...]:
    """An arbiter is made from its agent alone, never from a competitor's seat."""
    if named is None or _is_model(named, settings):
        return seat_judges([str(named)] if named else settings.judge, settings)
    agent = _member(named, "judge", rosters)
    pinned_here = isinstance(named, Mapping) and named.get("model")
    models = [agent.model] if agent.model and (pinned_here or not settings.judge) else settings.judge
    return in_place_of(agent, seat_judges(models, settings))


def _seated(
    name: str,
    value: object,
    seat: Member | None,
    members: tuple[Member, ...],
    rosters: Rosters,
    settings: Settings,
) -> Member:
    if _is_model(value, settings):
        agent = seat or rosters.member(name if name == "scout" else "advisor", f"--param {name}")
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
        raise CouncilError(
            f'--param {name} should be an agent\'s name, a model, or a map such as {{"agent": "reviewer"}}.'
        )
    return rosters.member(value, f"--param {name}")


def _is_model(value: object, settings: Settings) -> bool:
    return isinstance(value, str) and ("/" in value or is_alias(split_harness(value)[1], settings.aliases))
