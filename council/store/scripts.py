"""The Lua scripts, called by the names in their headers.

A script's `-- KEYS: job, leg` and `-- ARGV: token, ...steps` lines become its local variables. A last name
with three dots takes a list.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

Scalar = str | bytes | int | float
Argument = Scalar | Sequence[Scalar]


def program(name: str, *, logged: bool) -> str:
    """The whole text to send to Redis. A `logged` script runs within `logged.lua`."""
    sources = _sources()
    own = "".join(_declarations(table, _names(name, table)) for table in ("KEYS", "ARGV")) + sources[name]
    if logged:
        own = f"local function body(ARGV)\n{own}end\n{sources['logged']}"
    return sources["prelude"] + sources["rollback"] + own


def in_order(name: str, arguments: Mapping[str, Argument]) -> tuple[list[Scalar], list[Scalar]]:
    """The script's KEYS and ARGV. Raises `TypeError` unless exactly the header's names are given."""
    keys, argv = _names(name, "KEYS"), _names(name, "ARGV")
    if arguments.keys() != {each.lstrip(".") for each in (*keys, *argv)}:
        raise TypeError(f"{name}.lua takes {', '.join((*keys, *argv))}, not {', '.join(arguments)}.")

    def flat(names: Sequence[str]) -> list[Scalar]:
        given = (arguments[each.lstrip(".")] for each in names)
        return [item for value in given for item in ([value] if isinstance(value, Scalar) else value)]

    return flat(keys), flat(argv)


@cache
def _names(name: str, table: str) -> tuple[str, ...]:
    header = re.search(rf"^-- {table}: (.+)", _sources()[name], re.MULTILINE)
    return tuple(header[1].split(", ")) if header else ()


def _declarations(table: str, names: Sequence[str]) -> str:
    # A loop, since `unpack` takes only some thousands of values.
    rest = "local {0} = {{}} for i = {2}, #{1} do table.insert({0}, {1}[i]) end\n"
    return "".join(
        (rest if name.startswith("...") else "local {0} = {1}[{2}]\n").format(name.lstrip("."), table, place)
        for place, name in enumerate(names, 1)
    )


@cache
def _sources() -> dict[str, str]:
    """Every script by name, read at once so that reinstalling council cannot leave a worker a mixture."""
    scripts = (files("council.store") / "lua").iterdir()
    return {file.name.removesuffix(".lua"): file.read_text(encoding="utf-8") for file in scripts}
