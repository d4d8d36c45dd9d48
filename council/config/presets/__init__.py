"""A preset: a strategy with its roster and parameters. Each phase of a flow is one too."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue
from pydantic.alias_generators import to_snake

from council.config.reading.files import DATA_SUFFIXES, Place, list_folder
from council.config.reading.nodes import Node, read_yaml
from council.paths import config_dir

BUILT_IN = Path(__file__).parent
KEYS = ("strategy", "roster", "params")


@dataclass(frozen=True)
class Preset:
    """A preset as its file gives it. Each part knows its line."""

    strategy: Node
    roster: Node | None
    params: Node

    @classmethod
    def of(cls, entry: Node, fields: Mapping[str, Node]) -> "Preset":
        if "strategy" not in fields:
            raise entry.error("`strategy` is missing. `council strategies` lists them.")
        fields["strategy"].text("strategy")
        if (roster := fields.get("roster")) and not isinstance(roster.value, str):
            raise roster.error("roster should be the name of a team. List its members in teams.yaml.")
        return cls(fields["strategy"], roster, fields.get("params", Node(None, entry.where)))

    @property
    def team(self) -> str | None:
        return self.roster.text("roster") if self.roster else None

    @property
    def values(self) -> dict[str, JsonValue]:
        """The parameters. Scalars stay text, as on the command line, and their strategy types them."""
        values: dict[str, JsonValue] = {}
        for name, node in self.params.fields("params as a map, such as {rounds: 2}").items():
            if to_snake(name) in values:
                raise node.error(f"{to_snake(name)!r} is given in two spellings. Keep one.")
            values[to_snake(name)] = node.plain()
        return values


def read_preset(place: Place) -> Preset:
    document = read_yaml(*place)
    fields = document.fields("a preset: {strategy, roster, params}", (*KEYS, "name", "description"))
    return Preset.of(document, fields)


def saved(kind: str, project: Path | None) -> dict[str, Place]:
    """The saved flows or presets, by name. The project's hide the user's, and those the built-in ones."""
    folders = [Place(BUILT_IN)] if kind == "preset" else []
    folders += [Place(config_dir() / f"{kind}s")]
    folders += [Place(project / ".council" / f"{kind}s", project)] if project else []
    return {
        path.stem.removesuffix(f".{kind}"): Place(path, folder.root)
        for folder in folders
        for path in list_folder(*folder)
        if path.suffix.lower() in DATA_SUFFIXES
    }


def locate(kind: str, given: str, cwd: Path, project: Path | None) -> Place | None:
    """Find a flow's or a preset's file, from its path or a saved one's name."""
    path = cwd / Path(given).expanduser()
    is_name = "/" not in given and path.suffix.lower() not in DATA_SUFFIXES
    if is_name and (place := saved(kind, project).get(given)):
        return place
    return Place(path) if os.path.lexists(path) and not path.is_dir() else None
