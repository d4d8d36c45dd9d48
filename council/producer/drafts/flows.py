"""From a flow's file to the parameters of the `flow` strategy, with every phase seated."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from council.config.flows import PhaseEntry, read_flow
from council.config.presets import locate, saved
from council.config.rosters import Rosters
from council.config.schema import Settings
from council.errors import CouncilError, unknown
from council.producer.drafts.casting import Cast
from council.producer.drafts.presets import cast_preset, strategy_of
from council.producer.drafts.seating import in_place_of, without_stale_weights
from council.records.job import JobSpec
from council.records.roster import Member
from council.strategy.definition import Code, Seats, Strategy, find

_BY_NEED: tuple[Code, ...] = ("never", "if-repository", "always")


def find_flow(given: str | Path | None, cwd: Path, project: Path | None) -> list[PhaseEntry]:
    if not given:
        raise CouncilError("A flow is read from a file. Run `council flow FILE TASK`, or pass `flow=FILE`.")
    if place := locate("flow", str(given), cwd, project):
        return read_flow(place)
    raise CouncilError(
        f"There is no file {str(given)[:200]}, and it is an "
        f"{unknown('flow', str(given), saved('flow', project))} Named flows go in .council/flows/."
    )


def flow_strategy(phases: Sequence[PhaseEntry]) -> Strategy[Any]:
    """A flow needs a repository as much as its neediest phase does."""
    return replace(find("flow"), code=max(map(_code, phases), key=_BY_NEED.index))


def cast_flow(
    phases: Sequence[PhaseEntry],
    task: str,
    flags: Mapping[str, object],
    rosters: Rosters,
    settings: Settings,
    *,
    writes_code: bool,
) -> Cast:
    flags_of, upstream = _by_phase(flags, phases), _upstream(phases)
    writers = {phase.id for phase in phases if writes_code and _code(phase) != "never"}
    casts, specs = {}, []
    for phase in phases:
        # The verify command speaks of the whole change, which only the last phase to write holds.
        is_last_writer = writers - set(upstream[phase.id]) == {phase.id}
        verify = is_last_writer if phase.verify is None else phase.verify
        own = settings if verify else settings.model_copy(update={"verify": None})
        try:
            casts[phase.id] = chosen = cast_preset(
                phase.preset, task, flags_of[phase.id], rosters, own, writes_code=phase.id in writers
            )
        except CouncilError as error:
            withheld = settings.verify and not verify and "--verify" in str(error)
            remedy = " It gets that command only with `verify: true`." if withheld else ""
            raise CouncilError(f"{error} (This is phase {phase.id}.{remedy})") from None
        specs.append(
            {
                "id": phase.id,
                "strategy": phase.preset.strategy.value,
                "params": chosen.params.model_dump(mode="json"),
                "members": chosen.members,
                "judges": chosen.judges,
                "needs": list(phase.needs),
                "upstream": upstream[phase.id],
                "gate": phase.gate,
                "verify": verify,
                "planned": chosen.plan.members,
            }
        )
    flow = find("flow")
    params = flow.parse({"phases": specs})
    members, judges, others = (
        _under_phases((name, getattr(each, seats)) for name, each in casts.items())
        for seats in ("members", "judges", "others")
    )
    plan = flow.plan(Seats(task, members, judges, settings.verify if writes_code else None), params)
    return Cast(members, judges, others, params, plan)


def rejudged(spec: JobSpec, judges: Sequence[Member]) -> JobSpec:
    """The flow with these judges in each phase that had any."""
    stored: Any = spec.params["phases"]
    panels = {
        phase["id"]: in_place_of(Member(**phase["judges"][0]), judges) for phase in stored if phase["judges"]
    }
    changes = {
        phase["id"]: {
            "judges": [judge.model_dump(mode="json") for judge in panels[phase["id"]]],
            "params": without_stale_weights(phase["params"], judges),
        }
        for phase in stored
        if phase["judges"]
    }
    phases = [phase | changes.get(phase["id"], {}) for phase in stored]
    return spec.model_copy(update={"params": {"phases": phases}, "judges": _under_phases(panels.items())})


def _code(phase: PhaseEntry) -> Code:
    return strategy_of(phase.preset)[1].code


def _upstream(phases: Sequence[PhaseEntry]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for phase in phases:
        reached = set(phase.needs).union(*(found[name] for name in phase.needs))
        found[phase.id] = [name for name in found if name in reached]
    return found


def _by_phase(flags: Mapping[str, object], phases: Sequence[PhaseEntry]) -> dict[str, dict[str, object]]:
    found: dict[str, dict[str, object]] = {phase.id: {} for phase in phases}
    for key, value in flags.items():
        phase, dot, name = key.partition(".")
        if not dot:
            raise CouncilError(f"--param {key}: say which phase it is for, as in {phases[0].id}.{key}=VALUE.")
        if phase not in found:
            raise CouncilError(f"--param {key}: {unknown('phase', phase, found)}")
        found[phase][name] = value
    return found


def _under_phases(seats: Iterable[tuple[str, Sequence[Member]]]) -> tuple[Member, ...]:
    return tuple(
        member.model_copy(update={"name": f"{phase}/{member.name}"})
        for phase, members in seats
        for member in members
    )
