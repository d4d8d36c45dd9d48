"""Running a preset in place of a strategy."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_snake

from council.config.aliases import is_alias
from council.config.presets import Preset, locate, read_preset, saved
from council.config.reading.nodes import Node
from council.config.rosters import Rosters
from council.config.schema import Settings
from council.config.settings import load_settings
from council.errors import CouncilError, unknown
from council.producer.drafts.casting import Cast, cast, contract_params
from council.producer.options import JobOptions
from council.strategy.definition import Strategy, find, installed


def find_preset(name: str, cwd: Path, project: Path | None) -> Preset:
    if place := locate("preset", name, cwd, project):
        return read_preset(place)
    if "/" in name or Path(name).suffix:
        raise CouncilError(f"There is no preset file {name}.")
    raise CouncilError(unknown("strategy", name, [*installed(), *saved("preset", project)]))


def strategy_of(preset: Preset) -> tuple[str, Strategy[Any]]:
    name = preset.strategy.text("strategy")
    if name == "flow":
        raise preset.strategy.error("a flow cannot be a preset or a phase. Run it with `council flow`.")
    with _blaming(preset.strategy):
        return name, find(name)


def outranked(preset: Preset, options: JobOptions, project: Path | None) -> Preset:
    """Without what --team and --judge replace. -m is dealt to the roster, and does not replace it."""
    params = preset.params.fields("params as a map, such as {rounds: 2}")
    if options.get("judge") and (judge := params.pop("judge", None)):
        if isinstance(judge.value, dict):
            params["judge"] = Node({k: v for k, v in judge.value.items() if k != "model"}, judge.where)
        elif "/" not in str(judge.value) and not is_alias(str(judge.value), load_settings(project).aliases):
            params["judge"] = judge
    roster = None if options.get("team") else preset.roster
    return Preset(preset.strategy, roster, Node(params, preset.params.where))


def cast_preset(
    preset: Preset,
    task: str,
    flags: Mapping[str, object],
    rosters: Rosters,
    settings: Settings,
    *,
    writes_code: bool,
) -> Cast:
    """As `cast`, with each fault of the file's own given its line. `flags` outrank its parameters."""
    flags = {to_snake(name): value for name, value in flags.items()}
    strategy, values = strategy_of(preset)[1], preset.values
    spellings = contract_params(strategy)
    values = {name: value for name, value in values.items() if to_snake(name) not in spellings}
    if not spellings & flags.keys():
        # As its node, a contract keeps its numbers, and the file that its path starts from.
        nodes = preset.params.fields("params")
        flags |= {name: node for name, node in nodes.items() if to_snake(name) in spellings}
    if preset.roster:
        settings = settings.model_copy(update={"team": preset.team})
        with _blaming(preset.roster):
            rosters.team(preset.roster.text("roster"))
    try:
        return cast(strategy, task, {**values, **flags}, rosters, settings, writes_code=writes_code)
    except CouncilError as error:
        message = str(error)
        if not message.startswith("--param"):
            raise preset.strategy.error(message) from None
        for name, node in preset.params.fields("params").items():
            named = (f"--param {to_snake(name)}{end}" for end in ":. ")
            is_about = message.startswith((*named, f"--param: unknown parameter {to_snake(name)!r}"))
            if is_about and to_snake(name) not in flags:
                raise node.error(message.removeprefix("--param").lstrip(": ")) from None
        raise


@contextmanager
def _blaming(node: Node) -> Iterator[None]:
    try:
        yield
    except CouncilError as error:
        raise node.error(str(error)) from None
