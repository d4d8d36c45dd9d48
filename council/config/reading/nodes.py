"""YAML as text, lists and maps that each know their file and line."""

import json
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel import yaml
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning

from council.config.reading.files import MAX_DEPTH, Place, read_text, refuse_no_break_spaces
from council.errors import CouncilError, unknown
from council.masking import KEY_SHAPE
from council.text import split_commas

MAX_EXPANDED_CHARACTERS = 1_000_000
MAX_EXPANDED_VALUES = 50_000
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class NodeError(CouncilError):
    """A fault at one place in a file."""

    def __init__(self, where: str, problem: str) -> None:
        super().__init__(f"{where}: {problem}")
        self.where, self.problem = where, problem


@dataclass(frozen=True)
class Node:
    """A value from a YAML or JSON file, which knows its line so that errors can point to it."""

    value: "str | list[Node] | dict[str, Node] | None"
    """None if blank. Every scalar is text, so a team may be called `no` or `1.0`."""
    where: str
    file: Place | None = None
    literal: object = None
    """A scalar as JSON would have it: a number, a boolean, or text with its spaces."""

    @classmethod
    def of(cls, data: object, where: str) -> "Node":
        """A node for data that has no lines of its own."""
        if isinstance(data, Node):
            return data
        if isinstance(data, Mapping):
            return cls({str(key): cls.of(item, where) for key, item in data.items()}, where)
        if isinstance(data, list | tuple):
            return cls([cls.of(item, where) for item in data], where)
        return cls(None if data is None else str(data).strip() or None, where, literal=data)

    def error(self, message: str) -> CouncilError:
        return NodeError(self.where, message)

    def text(self, what: str) -> str:
        if not isinstance(self.value, str):
            raise self.error(f"{what} should be text. Put it in quotes if it holds a colon or brackets.")
        return self.value

    @property
    def is_flag(self) -> bool:
        return isinstance(self.value, str) and self.value.lower() in _FLAGS

    def flag(self, what: str) -> bool:
        if not self.is_flag:
            raise self.error(f"{what} should be true or false.")
        return _FLAGS[self.text(what).lower()]

    def plain(self) -> Any:
        """The value as maps, lists and text. Scalars stay text, as on the command line."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value

    def data(self) -> Any:
        """The value as JSON data."""
        if isinstance(self.value, dict):
            return {key: node.data() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.data() for node in self.value]
        try:
            json.dumps(self.literal, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, TypeError):
            raise self.error("this is no value that JSON can hold. Write text or a finite number.") from None
        return self.literal

    def items(self) -> "list[Node]":
        """A list's items, a comma string's parts, or a lone map; never a blank."""
        if isinstance(self.value, str):
            return [replace(self, value=part, literal=part) for part in split_commas(self.value)]
        items = self.value if isinstance(self.value, list) else [self]
        return [item for item in items if item.value is not None]

    def fields(self, shape: str, valid: Collection[str] | None = None) -> "dict[str, Node]":
        """A map's entries that are not blank. `shape` describes the map for one who wrote another thing."""
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self.error(f"expected {shape}.")
        for key, node in self.value.items():
            if valid is not None and key not in valid:
                raise node.error(unknown("key", key, valid))
        return {key: node for key, node in self.value.items() if node.value is not None}


def read_yaml(path: Path, root: Path | None) -> Node:
    return _parse(read_text(path, root), path, root)


def read_markdown(
    path: Path, root: Path | None, repair: Callable[[str], str] | None = None
) -> tuple[Node | None, str]:
    """The front matter, if there is any, and the text after it. `repair` is tried on one that is not YAML."""
    text = read_text(path, root)
    opening = re.match(r"\s*---[ \t]*\n", text)
    if not opening:
        return None, text.strip()
    closing = re.compile(r"^---[ \t]*$", re.MULTILINE).search(text, opening.end())
    if not closing:
        raise CouncilError(f"{path}:1: the front matter never ends. Close it with a line of ---.")
    header = "\n" * opening[0].count("\n") + text[opening.end() : closing.start()]
    body = text[closing.end() :].strip()
    try:
        return _parse(header, path, root), body
    except CouncilError:
        if repair is None:
            raise
        return _parse(repair(header), path, root), body


@lru_cache(maxsize=256)  # Each job that a long-lived client submits reads every agent file.
def _parse(text: str, path: Path, root: Path | None = None) -> Node:
    refuse_no_break_spaces(text, path)
    if found := KEY_SHAPE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise CouncilError(f"{path}:{line}: holds what looks like a key. Keep keys in environment variables.")
    parser = yaml.YAML(typ="safe", pure=True)
    parser.max_depth = MAX_DEPTH
    try:
        # Composing builds no objects from tags, and leaves aliases unexpanded until they can be counted.
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            document = parser.compose(text)
            return _Expansion(Place(path, root)).expand(document) if document else Node(None, f"{path}:1")
    except (MaxDepthExceededError, RecursionError):
        raise CouncilError(
            f"{path}: is nested more than {MAX_DEPTH} deep, or an alias holds itself."
        ) from None
    except MarkedYAMLError as error:
        raise CouncilError(_syntax_error(error, path)) from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        problem = str(error).partition("\n")[0]
        raise CouncilError(f"{path}: is not valid YAML: {problem}. Save it as plain UTF-8 text.") from None


def _syntax_error(error: MarkedYAMLError, path: Path) -> str:
    mark = error.problem_mark or error.context_mark
    context = f" ({error.context}, line {error.context_mark.line + 1})" if error.context_mark else ""
    if path.suffix == ".json":
        return (
            f"{path}:{mark.line + 1}: is not valid JSON: {error.problem}{context}. "
            "Take out any // comment or ``` fence, and check the commas and quotes."
        )
    return (
        f"{path}:{mark.line + 1}: is not valid YAML: {error.problem}{context}. "
        "Indent with spaces, and put text that holds a colon in quotes."
    )


class _Expansion:
    """Copies a document out, aliases and merge keys included, until it grows past the limits."""

    def __init__(self, file: Place) -> None:
        self._file = file
        self._scalars = yaml.YAML(typ="safe", pure=True).constructor
        self._characters = 0
        self._values = 0

    def expand(self, node: yaml.Node, depth: int = 0) -> Node:
        if depth > MAX_DEPTH:
            raise RecursionError
        where = f"{self._file.path}:{node.start_mark.line + 1}"
        self._values += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if self._values > MAX_EXPANDED_VALUES or self._characters > MAX_EXPANDED_CHARACTERS:
            raise CouncilError(
                f"{where}: with its aliases expanded, the file is over the limit of {MAX_EXPANDED_VALUES:,} "
                f"values or {MAX_EXPANDED_CHARACTERS:,} characters. Shorten it."
            )
        if isinstance(node, yaml.MappingNode):
            return Node(self._entries(node, depth + 1), where, self._file)
        if isinstance(node, yaml.SequenceNode):
            return Node([self.expand(item, depth + 1) for item in node.value], where, self._file)
        # JSON spells an emoji as two escapes, which this joins. One alone is refused: no record carries it.
        text = node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        kind = str(node.tag).removeprefix("tag:yaml.org,2002:")
        if kind == "null":
            return Node(None, where, self._file)
        literal = text
        if kind in ("int", "float", "bool"):
            with suppress(ValueError, LookupError):  # YAML takes such text as 0x_ for a number.
                literal = self._scalars.construct_object(node)
        return Node(text.strip() or None, where, self._file, literal)

    def _entries(self, mapping: yaml.MappingNode, depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key_node, value_node in mapping.value:
            key, value = self.expand(key_node, depth), self.expand(value_node, depth)
            name = key.text("a key")
            if name in own:
                raise key.error(f"{name!r} is already given at {own[name].where}. Keep one.")
            if name == "<<":
                for source in value.items():
                    for inherited, node in source.fields("a map to merge").items():
                        merged.setdefault(inherited, node)
            else:
                own[name] = replace(value, where=key.where)
        return merged | own
