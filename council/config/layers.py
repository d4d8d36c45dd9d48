"""One source of settings, checked on its own so that an error can point into it."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from council.config.reading.files import MAX_DEPTH, read_text, refuse_no_break_spaces
from council.config.schema import Endpoint, McpServer, Settings, key_of
from council.errors import CouncilError, unknown
from council.masking import KEY_SHAPE, mask_url
from council.options import OPTIONS, SETTINGS
from council.records.roster import ModelFacts, Price

Keys = Sequence[str | int]
Locate = Callable[[Keys], str]

MAX_DOTS = 256
_SECRET_NAME = re.compile(r"(.*[_-])?((api)?key|token|secret|password)", re.IGNORECASE)


@dataclass(frozen=True)
class Layer:
    """The settings from one file, the variables or the flags, with a way to say where each came from."""

    settings: Settings
    locate: Locate

    def gives(self, field: str) -> bool:
        return field in self.settings.model_fields_set

    def source(self, field: str, *entry: str) -> str:
        return self.locate([key_of(field), *entry])


def from_flags(flags: Mapping[str, object]) -> Layer:
    def locate(keys: Keys) -> str:
        key = key_of(str(keys[0]))
        return next((OPTIONS[name].flags[-1] for name in SETTINGS if SETTINGS[name] == key), key)

    return validate(flags, locate)


def from_variables(environ: Mapping[str, str]) -> Layer:
    keys = [
        key_of(field)
        for field in Settings.model_fields
        if field not in ("endpoints", "aliases", "models", "mcp", "tiers")
    ]
    values = {key: environ.get(f"COUNCIL_{key.upper()}") for key in keys}
    return validate(values, lambda keys: f"COUNCIL_{str(keys[0]).upper()}")


def read_toml(path: Path, root: Path | None = None) -> tuple[dict[str, Any], Locate]:
    """The file's tables, empty if there is no file, and a way to name the line of a key."""
    text = read_text(path, root) if os.path.lexists(path) else ""

    def locate(keys: Keys) -> str:
        return f"{path}:{_line_of(keys, text)}"

    refuse_no_break_spaces(text, path)
    for number, written in enumerate(text.split("\n"), 1):
        # tomllib's time and memory grow with the square of a dotted key's length.
        if written.count(".") > MAX_DOTS:
            raise CouncilError(f"{path}:{number}: is over the limit of {MAX_DOTS} dots in a line. Split it.")
    try:
        data = tomllib.loads(text)
        secret = next(_literal_keys(data, ()), None)
    except RecursionError:
        raise CouncilError(f"{path}: is nested more than {MAX_DEPTH} deep. Flatten it.") from None
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        where = f"{path}:{line[1] if line else len(text.splitlines())}"
        raise CouncilError(f'{where}: is not valid TOML: {error}. Write text as key = "text".') from None
    if secret:
        raise CouncilError(
            f"{locate(secret)}: holds what looks like a key. Remove it and export the key as an environment "
            "variable; for an endpoint or MCP server, give that variable's name as api_key_env or in env."
        )
    return data, locate


def validate(values: Mapping[str, object], locate: Locate, called: str | None = None) -> Layer:
    """Check one source. `called` is its own name for a single setting, if that is not the usual one."""
    try:
        return Layer(Settings.model_validate(_without_blanks(values), extra="forbid"), locate)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing; the misspelling is the news.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        if called:
            first["loc"] = (called, *first["loc"][1:])
        raise CouncilError(f"{locate(first['loc'])}: {mask_url(_describe(first))}") from None


def _describe(problem: ErrorDetails) -> str:
    keys = [key for key in problem["loc"] if isinstance(key, str) and key != "[key]"]
    if problem["type"] == "extra_forbidden":
        return _unknown_key(keys)
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if problem["type"] == "tuple_type":
        message = "should be text or a list"
    elif problem["type"] in ("dict_type", "model_type"):
        message = "should be a table"
    name = ".".join(key if key.isidentifier() else repr(key) for key in keys)
    return f"{name}: {message.rstrip('.')}."


def _unknown_key(keys: list[str]) -> str:
    settings = [key_of(field) for field in Settings.model_fields]
    if len(keys) == 1:
        return unknown("key", keys[0], settings)
    if keys[-1] in settings:
        return f"{keys[-1]} falls inside a table of {keys[0]}. Move it above the first [table]."
    tables: dict[str, type[BaseModel]] = {"endpoints": Endpoint, "mcp": McpServer, "models": ModelFacts}
    table = Price if keys[2:-1] == ["price"] else tables.get(keys[0], Settings)
    return unknown("key", keys[-1], table.model_fields)


def _without_blanks(value: Any) -> Any:
    if isinstance(value, Mapping):
        entries = {key: _without_blanks(item) for key, item in value.items()}
        return {key: item for key, item in entries.items() if item not in (None, "", [])}
    if isinstance(value, list | tuple):
        return [item for item in map(_without_blanks, value) if item != ""]
    return value.strip() if isinstance(value, str) else value


def _literal_keys(value: object, keys: tuple[str, ...], depth: int = 0) -> Iterator[tuple[str, ...]]:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        for key, item in value.items():
            if KEY_SHAPE.search(key):
                yield (*keys, key)
            yield from _literal_keys(item, (*keys, key), depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _literal_keys(item, keys, depth + 1)
    elif isinstance(value, str) and value and (_SECRET_NAME.fullmatch(keys[-1]) or KEY_SHAPE.search(value)):
        yield keys


def _line_of(keys: Keys, text: str) -> int:
    """The line of a nested key. tomllib keeps no positions, so each key is sought after the one before."""
    position = 0
    for key in keys:
        written = rf"""(?:^|[\[.{{,])[ \t]*["']?{re.escape(str(key))}["']?[ \t]*[=.\]]"""
        if isinstance(key, str) and (found := re.compile(written, re.MULTILINE).search(text, position)):
            position = found.end() - 1
    return text.count("\n", 0, position) + 1
