"""Contracts: the shape of a member's final reply, found by name or path and frozen as a JSON Schema."""

import json
import os
from pathlib import Path
from typing import Any

from council.config.contracts.fields import schema_of_fields
from council.config.reading.files import DATA_SUFFIXES, Place, list_folder, read_text
from council.config.reading.nodes import Node, read_yaml
from council.errors import CouncilError, unknown

BUILT_IN = Place(Path(__file__).parent)


class Contracts:
    """Finds contracts in a list of folders."""

    def __init__(self, places: list[Place], cwd: Path) -> None:
        self._places, self._cwd = places, cwd
        self._read: dict[Place, dict[str, Any]] = {}

    def find(self, reference: Node) -> dict[str, Any]:
        """A contract's JSON Schema, from its name, its path, or the contract itself."""
        if isinstance(reference.value, dict):
            return _schema_of(reference)
        name = reference.text("a contract's name or path")
        is_path = "/" in name or name.lower().endswith(DATA_SUFFIXES)
        file = self._at(name, reference) if is_path else self._named(name, reference)
        if file not in self._read:
            self._read[file] = _schema_of(_document(file))
        return self._read[file]

    def _at(self, name: str, reference: Node) -> Place:
        """A path in a file starts from that file, and one in a repository's file stays in the repository."""
        source = reference.file
        path = (source.path.parent if source else self._cwd) / os.path.expanduser(name)  # noqa: PTH111
        if not os.path.isfile(path):  # noqa: PTH113
            raise reference.error(f"there is no contract file {path}.")
        return Place(path, source.root if source else None)

    def _named(self, name: str, reference: Node) -> Place:
        names: list[str] = []
        for place in self._places:
            files = [path for path in list_folder(*place) if path.suffix.lower() in DATA_SUFFIXES]
            found = [path for path in files if _name_of(path) == name]
            if len(found) > 1:
                raise reference.error(f"both {found[0]} and {found[1]} are named {name!r}. Rename one.")
            if found:
                return Place(found[0], place.root)
            names += map(_name_of, files)
        raise reference.error(
            f"{unknown('contract', name, names)} Your own go in .council/contracts/NAME.contract.json."
        )


def _name_of(path: Path) -> str:
    return path.stem.removesuffix(".contract").removesuffix(".schema")


def _document(file: Place) -> Node:
    """Read a contract's file. JSON is read as YAML, for the lines, but only once it is known to be valid."""
    if file.path.suffix.lower() == ".json":
        try:
            json.loads(read_text(*file), parse_int=str)
        except json.JSONDecodeError as error:
            raise CouncilError(
                f"{file.path}:{error.lineno}: is not valid JSON: {error.msg}. "
                "JSON has straight double quotes, no comments and no trailing commas."
            ) from None
        except RecursionError:
            raise CouncilError(f"{file.path}: is nested too deep. Flatten it.") from None
    return read_yaml(*file)


def _schema_of(document: Node) -> dict[str, Any]:
    if "fields" in document.fields("a contract with `name` and `fields`, or a JSON Schema"):
        return schema_of_fields(document)
    from council.config.contracts.schemas import sound_schema  # jsonschema is slow to import.

    return sound_schema(document)
