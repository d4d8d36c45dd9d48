"""Agents: Markdown files whose front matter gives tools and a model, and whose body is the prompt.

Files written for Claude Code or opencode are read too, so a key that means nothing here is passed over.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from council.config.agent_tools import GRANT_KEYS, TOOL_NAMES, read_grant
from council.config.aliases import Aliases, is_alias
from council.config.reading.files import Place, list_folder
from council.config.reading.nodes import Node, read_markdown
from council.config.traits import TRAITS, Traits
from council.errors import CouncilError, near_miss, unknown
from council.records.models import THINKING_LEVELS
from council.records.roster import Member

MAX_AGENT_FILES = 500
_STEP_CAPS = ("maxTurns", "maxSteps", "steps")
_SWITCHES = ("disable", "disabled")
_KEYS = ("name", "description", *TRAITS, *GRANT_KEYS, *_STEP_CAPS, *_SWITCHES)
_SHAPE = "front matter with name, description, tools or model"
_CLAUDE_MODEL = re.compile(r"(sonnet|opus|opusplan|haiku|fable|claude-[\w.-]+)(\[\w+\])?", re.IGNORECASE)
_KEY_LINE = re.compile(r"(\s*)[\"']?([\w-]+)[\"']?\s*:")


class Agents:
    """Finds an agent by name in a list of folders, and reads its file."""

    def __init__(self, places: list[Place], others: list[Place], traits: Traits, aliases: Aliases) -> None:
        """`others` are other programs' folders. They come last, so a file there replaces no agent of ours."""
        self._places, self._others, self._traits, self._aliases = places, others, traits, aliases
        self._indexes: dict[Place, dict[str, list[Path]]] = {}
        self._read: dict[str, Member] = {}
        self.notices: list[str] = []
        """What the agents that were read ask for and do not get."""

    def find(self, reference: Node) -> Member:
        """The agent as a member with no role."""
        name = reference.text("an agent's name")
        if name not in self._read:
            self._read[name] = self._read_agent(name, self._file(name, reference))
        return self._read[name]

    def path_of(self, name: str) -> Path:
        return self._file(name, Node.of(name, name)).path

    def _file(self, name: str, reference: Node) -> Place:
        unread = ""
        for place in (*self._places, *self._others):
            try:
                if place not in self._indexes:
                    self._indexes[place] = _index(place, nested=place in self._others)
            except CouncilError as error:
                if place not in self._others:
                    raise
                unread += f" Not searched: {error}"
                continue
            paths = self._indexes[place].get(name, [])
            if len(paths) > 1:
                raise reference.error(f"both {paths[0]} and {paths[1]} are named {name!r}. Rename one.")
            if paths:
                return Place(paths[0], place.root)
        names = [known for index in self._indexes.values() for known in index]
        raise reference.error(
            f"{unknown('agent', name, names)} Your own go in .council/agents/NAME.md.{unread}"
        )

    def _read_agent(self, name: str, file: Place) -> Member:
        header, prompt = read_markdown(*file, repair=_without_prose)
        if header is None:
            raise CouncilError(f"{file.path}:1: expected {_SHAPE}, between two lines of --- at the very top.")
        fields = _fields(header)
        if not prompt:
            raise CouncilError(f"{file.path}: has no prompt. Write one after the front matter.")
        own = {key: node for key, node in fields.items() if key in TRAITS and key != "tools"}
        if (
            (tools := fields.get("tools"))
            and isinstance(tools.value, dict)
            and {"allow", "deny"} & {*tools.value}
        ):
            own["tools"] = fields.pop("tools")
        if steps := next(filter(None, map(fields.get, _STEP_CAPS)), None):
            own.setdefault("max_steps", steps)
        if "model" in own and (model := self._model(own.pop("model"))):
            own["model"] = model
        grant = read_grant(fields)
        if grant.lacking:
            lacking = ", ".join(map(repr, dict.fromkeys(grant.lacking)))
            self.notices.append(
                f"{file.path}: council cannot give these tools as the file grants them, and leaves them out: "
                f"{lacking}."
            )
        return grant.limit(self._traits.apply(own, Member(agent=name, prompt=prompt)))

    def _model(self, node: Node) -> Node | None:
        """The model that an agent pins, or None, since Claude Code's names say nothing of the provider."""
        text, _, variant = node.text("model").partition("#")
        if not is_alias(text, self._aliases):
            if text.lower() == "inherit":
                return None
            if _CLAUDE_MODEL.fullmatch(text):
                self.notices.append(f"{node.where}: {text} is not among your [aliases], so it pins no model.")
                return None
        return replace(node, value=f"{text}:{variant}" if variant in THINKING_LEVELS else text)


def _index(place: Place, *, nested: bool) -> dict[str, list[Path]]:
    """A folder's files by the name in their front matter and, failing that, by their own."""
    listed = islice(_walk(place), 10 * MAX_AGENT_FILES) if nested else list_folder(*place)
    paths = [path for path in listed if path.suffix.lower() == ".md"]
    if len(paths) > MAX_AGENT_FILES:
        raise CouncilError(f"{place.path}: is over the limit of {MAX_AGENT_FILES} agents. Remove some.")
    declared: dict[str, list[Path]] = {}
    for path in paths:
        name = path.stem
        # A broken file is reported to whoever asks for it, and troubles nobody else.
        with suppress(CouncilError):
            header, _ = read_markdown(path, place.root, repair=_without_prose)
            if header and (given := header.fields(_SHAPE).get("name")):
                name = given.text("name")
        declared.setdefault(name, []).append(path)
    return {path.stem: [path] for path in paths} | declared


def _walk(place: Place) -> Iterator[Path]:
    for path in list_folder(*place):
        yield path
        if path.is_dir():
            with suppress(CouncilError):
                yield from _walk(Place(path, place.root))


def _fields(header: Node) -> dict[str, Node]:
    fields = header.fields(_SHAPE)
    for key, node in header.value.items() if isinstance(header.value, dict) else ():
        if key not in _KEYS and _matters(key):
            raise node.error(unknown("key", key, _KEYS))
        if key in _SWITCHES and key in fields and node.flag(key):
            raise node.error("this agent is switched off. Remove the line, or use another agent.")
    return fields


def _matters(key: str) -> bool:
    """Whether it is one of ours, looks like a slip for one, or could be meant to limit the tools."""
    limits = key.lower() in (*TOOL_NAMES, "allow", "deny") or re.search("tool|permi", key.lower())
    return key != "mode" and bool(limits or near_miss(key, _KEYS))


def _without_prose(header: str) -> str:
    """Blank the description and the keys that mean nothing here, which Claude Code takes without quotes."""
    lines, keeping = [], False
    for line in header.split("\n"):
        if found := _KEY_LINE.match(line):
            matters = found[2] != "description" and _matters(found[2])
            keeping = matters or (keeping and bool(found[1]))
        lines.append(line if keeping else "")
    return "\n".join(lines)
