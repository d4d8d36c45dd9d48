"""Agents: Markdown files whose front matter gives tools and a model, and whose body is the prompt."""

from contextlib import suppress
from pathlib import Path

from council.config.files import Place, list_folder, unknown
from council.config.nodes import Node, read_markdown
from council.errors import CouncilError
from council.records.models import ModelName
from council.records.roster import TOOLS, Member

MAX_AGENT_FILES = 500
_KEYS = ("name", "description", "tools", "model")
_SHAPE = "front matter with name, description, tools or model"


class Agents:
    def __init__(self, places: list[Place]) -> None:
        self._places = places
        self._indexes: dict[Place, dict[str, list[Path]]] = {}
        self._read: dict[str, Member] = {}

    def find(self, reference: Node) -> Member:
        """The agent as a member with no role or skills."""
        name = reference.text("an agent's name")
        if name not in self._read:
            self._read[name] = _read_agent(name, self._file(name, reference))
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


def parse_model(node: Node) -> str:
    text = node.text("model")
    try:
        return str(ModelName.parse(text))
    except CouncilError as error:
        raise node.error(str(error)) from None


def parse_tools(node: Node, inherited: tuple[str, ...]) -> tuple[str, ...]:
    """A list or `allow` replaces the inherited tools; `deny` takes from what is left."""
    rules = (
        node.fields("allow or deny", ("allow", "deny")) if isinstance(node.value, dict) else {"allow": node}
    )
    allowed = _tool_names(rules["allow"]) if "allow" in rules else inherited
    denied = _tool_names(rules["deny"]) if "deny" in rules else ()
    return tuple(tool for tool in TOOLS if tool in allowed and tool not in denied)


def _tool_names(node: Node) -> tuple[str, ...]:
    names = []
    for item in node.items():
        name = item.text("a tool's name")
        if name.lower() not in TOOLS:
            raise item.error(unknown("tool", name, TOOLS))
        names.append(name.lower())
    return tuple(names)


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


def _read_agent(name: str, file: Place) -> Member:
    header, prompt = read_markdown(*file)
    if header is None:
        raise CouncilError(f"{file.path}:1: expected {_SHAPE}, between two lines of --- at the very top.")
    fields = header.fields(_SHAPE, _KEYS)
    if not prompt:
        raise CouncilError(f"{file.path}: has no prompt. Write one after the front matter.")
    return Member(
        agent=name,
        prompt=prompt,
        tools=parse_tools(fields["tools"], TOOLS) if "tools" in fields else TOOLS,
        model=parse_model(fields["model"]) if "model" in fields else None,
    )
