"""Agents: Markdown files whose front matter gives tools and a model, and whose body is the prompt."""

from contextlib import suppress
from pathlib import Path

from council.config.reading.files import Place, list_folder, unknown
from council.config.reading.nodes import Node, read_markdown
from council.config.traits import TRAITS, Traits
from council.errors import CouncilError
from council.records.roster import Member

MAX_AGENT_FILES = 500
_KEYS = ("name", "description", *TRAITS)
_SHAPE = "front matter with name, description, tools or model"


class Agents:
    def __init__(self, places: list[Place], traits: Traits) -> None:
        self._places, self._traits = places, traits
        self._indexes: dict[Place, dict[str, list[Path]]] = {}
        self._read: dict[str, Member] = {}

    def find(self, reference: Node) -> Member:
        """The agent as a member with no role."""
        name = reference.text("an agent's name")
        if name not in self._read:
            self._read[name] = _read_agent(name, self._file(name, reference), self._traits)
        return self._read[name]

    def _file(self, name: str, reference: Node) -> Place:
        for place in self._places:
            if place not in self._indexes:
                self._indexes[place] = _index(place)
            paths = self._indexes[place].get(name, [])
            if len(paths) > 1:
                raise reference.error(f"both {paths[0]} and {paths[1]} are named {name!r}. Rename one.")
            if paths:
                return Place(paths[0], place.root)
        names = [known for index in self._indexes.values() for known in index]
        raise reference.error(f"{unknown('agent', name, names)} Your own go in .council/agents/NAME.md.")


def _index(place: Place) -> dict[str, list[Path]]:
    """A folder's files by the name in their front matter and, failing that, by their own."""
    paths = [path for path in list_folder(*place) if path.suffix.lower() == ".md"]
    if len(paths) > MAX_AGENT_FILES:
        raise CouncilError(f"{place.path}: is over the limit of {MAX_AGENT_FILES} agents. Remove some.")
    declared: dict[str, list[Path]] = {}
    for path in paths:
        name = path.stem
        # A broken file is reported to whoever asks for it, and troubles nobody else.
        with suppress(CouncilError):
            header, _ = read_markdown(path, place.root)
            if header and (given := header.fields(_SHAPE).get("name")):
                name = given.text("name")
        declared.setdefault(name, []).append(path)
    return {path.stem: [path] for path in paths} | declared


def _read_agent(name: str, file: Place, traits: Traits) -> Member:
    header, prompt = read_markdown(*file)
    if header is None:
        raise CouncilError(f"{file.path}:1: expected {_SHAPE}, between two lines of --- at the very top.")
    fields = header.fields(_SHAPE, _KEYS)
    if not prompt:
        raise CouncilError(f"{file.path}: has no prompt. Write one after the front matter.")
    return traits.apply(fields, Member(agent=name, prompt=prompt))
