"""From a flow's file to the parameters of the `flow` strategy, with every phase seated."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from council.config.flows import PhaseEntry, read_flow
from council.config.presets import locate, saved
from council.errors import CouncilError, unknown
from council.options import JobOptions
from council.records.job import JobSpec
from council.records.roster import Member
from council.strategy.definition import Code, Seats, Strategy, find
from council.submit.members import Brief, Lineup, in_place_of, without_stale_weights
from council.submit.presets import PresetRecipe
from council.submit.recipe import Recipe


@dataclass(frozen=True)
class FlowRecipe(Recipe):
    """A flow. Each of its phases is a preset, with a roster and judges of its own."""

    phases: Sequence[PhaseEntry]

    @classmethod
    def read(cls, name: str, options: JobOptions, cwd: Path, project: Path | None) -> Self:
        if not (given := str(options.get("flow") or "")):
            raise CouncilError(
                "A flow is read from a file. Run `council flow FILE TASK`, or pass `flow=FILE`."
            )
        if not (place := locate("flow", given, cwd, project)):
            raise CouncilError(
                f"There is no file {given[:200]}, and it is an "
                f"{unknown('flow', given, saved('flow', project))} Named flows go in .council/flows/."
            )
        phases = read_flow(place)
        return cls(name, replace(find(name), code=_code(phases)), phases)

    def line_up(self, brief: Brief) -> Lineup:
        params_of, upstream = _by_phase(brief.params, self.phases), _upstream(self.phases)
        writers = {phase.id for phase in self.phases if brief.writes_code and _strategy(phase).may_write}
        lineups, specs = {}, []
        for phase in self.phases:
            # The verify command speaks of the whole change, which only the last phase to write holds.
            is_last_writer = writers - set(upstream[phase.id]) == {phase.id}
            verify = is_last_writer if phase.verify is None else phase.verify
            own = Brief(brief.task, params_of[phase.id], brief.rosters, brief.settings, phase.id in writers)
            lineups[phase.id] = lineup = _line_up_phase(phase, own, verify=verify)
            specs.append(
                {
                    "id": phase.id,
                    "strategy": phase.preset.strategy.value,
                    "params": lineup.params.model_dump(mode="json"),
                    "members": lineup.members,
                    "judges": lineup.judges,
                    "needs": list(phase.needs),
                    "upstream": upstream[phase.id],
                    "gate": phase.gate,
                    "verify": verify,
                }
            )
        params = self.strategy.parse({"phases": specs})
        members, judges, others = (
            _under_phases((name, getattr(each, seats)) for name, each in lineups.items())
            for seats in ("members", "judges", "others")
        )
        seats = Seats(brief.task, members, judges, brief.settings.verify if brief.writes_code else None)
        return Lineup(members, judges, others, params, self.strategy.plan(seats, params))

    @staticmethod
    def judges_to_inherit(spec: JobSpec) -> tuple[Member, ...]:
        return ()  # They belong to its phases.

    @staticmethod
    def with_judges(spec: JobSpec, judges: Sequence[Member]) -> JobSpec:
        """The flow with these judges in each phase that had any."""
        phases: Any = deepcopy(spec.params["phases"])
        panels = {}
        for phase in (each for each in phases if each["judges"]):
            panels[phase["id"]] = panel = in_place_of(Member(**phase["judges"][0]), judges)
            phase["judges"] = [judge.model_dump(mode="json") for judge in panel]
            phase["params"] = without_stale_weights(phase["params"], judges)
        return spec.model_copy(update={"params": {"phases": phases}, "judges": _under_phases(panels.items())})


def _line_up_phase(phase: PhaseEntry, brief: Brief, *, verify: bool) -> Lineup:
    recipe, remedy = PresetRecipe.of(phase.preset), ""
    unverified = replace(brief, settings=brief.settings.model_copy(update={"verify": None}))
    try:
        return recipe.line_up(brief if verify else unverified)
    except CouncilError as error:
        with suppress(CouncilError):
            recipe.line_up(brief)  # If this works, the verify command is what the phase lacked.
            remedy = " It gets that command only with `verify: true`."
        raise CouncilError(f"{error} (This is phase {phase.id}.{remedy})") from None


def _strategy(phase: PhaseEntry) -> Strategy[Any]:
    return PresetRecipe.of(phase.preset).strategy


def _code(phases: Sequence[PhaseEntry]) -> Code:
    """A flow needs a repository if any phase does, and may write if any phase may."""
    strategies = [_strategy(phase) for phase in phases]
    may_write = any(each.may_write for each in strategies)
    if any(each.needs_repository for each in strategies):
        return "always" if may_write else "runs"
    return "if-repository" if may_write else "never"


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
