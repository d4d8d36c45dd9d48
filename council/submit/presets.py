"""Running a preset: a file that names a strategy, with its roster and parameters."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pydantic.alias_generators import to_snake

from council.config.aliases import is_alias
from council.config.presets import BUILT_IN, Preset, locate, read_preset, saved
from council.config.reading.nodes import Node, NodeError
from council.config.settings import load_settings
from council.errors import CouncilError, ParamError, unknown
from council.options import JobOptions
from council.records.models import split_harness
from council.strategy.definition import find, installed
from council.submit.members import Brief, Lineup, contract_params
from council.submit.recipe import Recipe


@dataclass(frozen=True)
class PresetRecipe(Recipe):
    """A preset, or one phase of a flow. A fault in the file is reported with its line."""

    preset: Preset

    @classmethod
    def read(cls, name: str, options: JobOptions, cwd: Path, project: Path | None) -> Self:
        if place := locate("preset", name, cwd, project):
            return cls.of(_without_overridden(read_preset(place), options, project))
        if "/" in name or Path(name).suffix:
            raise CouncilError(f"There is no preset file {name}.")
        raise CouncilError(unknown("strategy", name, [*installed(), *saved("preset", project)]))

    @classmethod
    def of(cls, preset: Preset) -> Self:
        name = preset.strategy.text("strategy")
        with _located_at(preset.strategy):
            strategy = find(name)
            if not strategy.params._can_be_nested:
                raise CouncilError(f"a {name} cannot be a preset or a phase. Run it with `council {name}`.")
        return cls(name, strategy, preset)

    @property
    def keeps_roster(self) -> bool:
        """A user's preset has a roster of its own, or the one in the settings."""
        return self._is_built_in

    @property
    def _is_built_in(self) -> bool:
        return bool((file := self.preset.strategy.file) and file.path.parent == BUILT_IN)

    def line_up(self, brief: Brief) -> Lineup:
        """The brief's parameters go before the preset's."""
        preset, spellings = self.preset, contract_params(self.strategy)
        given = {to_snake(name): value for name, value in brief.params.items()}
        values: dict[str, object] = {
            name: each for name, each in preset.values.items() if name not in spellings
        }
        nodes = {to_snake(name): node for name, node in preset.params.fields("params").items()}
        if not spellings & given.keys():
            # As its node, a contract keeps its numbers, and the file that its path starts from.
            values |= {name: node for name, node in nodes.items() if name in spellings}
        if preset.roster:
            brief = replace(brief, settings=brief.settings.model_copy(update={"team": preset.team}))
            with _located_at(preset.roster):
                brief.rosters.team(preset.roster.text("roster"))
        try:
            return super().line_up(replace(brief, params=values | given))
        except ParamError as error:
            name = error.name.partition(".")[0]
            if name in given or name not in nodes or self._is_built_in:
                raise
            raise nodes[name].error(f"{error.name}: {error.problem}") from None
        except NodeError:
            raise
        except CouncilError as error:
            if self._is_built_in:  # The fault is in the command, and in no file of the user's.
                raise
            raise preset.strategy.error(str(error)) from None


def _without_overridden(preset: Preset, options: JobOptions, project: Path | None) -> Preset:
    """The preset less what --team and --judge replace. -m is dealt to the roster, and does not replace it."""
    params = preset.params.fields("params as a map, such as {rounds: 2}")
    if options.get("judge") and (judge := params.pop("judge", None)):
        if isinstance(judge.value, dict):
            kept = {k: v for k, v in judge.value.items() if k not in ("model", "harness", "metered")}
            params["judge"] = Node(kept, judge.where)
        elif "/" not in (name := split_harness(str(judge.value))[1]) and not is_alias(
            name, load_settings(project).aliases
        ):
            params["judge"] = judge
    roster = None if options.get("team") else preset.roster
    return Preset(preset.strategy, roster, Node(params, preset.params.where))


@contextmanager
def _located_at(node: Node) -> Iterator[None]:
    try:
        yield
    except CouncilError as error:
        raise node.error(str(error)) from None
