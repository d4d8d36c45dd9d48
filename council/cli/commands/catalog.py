"""Listing the installed strategies."""

import json
from textwrap import indent
from typing import Any

from council.cli import output
from council.cli.options import AsJson
from council.errors import CouncilError
from council.text import columns


def strategies(as_json: AsJson = False) -> None:
    """List the installed strategies and their parameters."""
    from council.strategy.definition import installed
    from council.strategy.description import describe

    found = []
    for name in sorted(installed()):
        try:
            found.append(describe(name))
        except CouncilError as error:
            output.say(f"warning: {error}")
    if as_json:
        output.as_json(found)
    else:
        output.report("\n\n".join(map(_entry, found)))


def _entry(strategy: dict[str, Any]) -> str:
    rows = [
        (
            each["name"],
            each["type"],
            "required" if each["required"] else f"default {_as_typed(each['default'])}",
            each["description"],
        )
        for each in strategy["params"]
    ]
    return f"{strategy['name']}: {strategy['description']}\n{indent(columns(rows), '  ')}".rstrip()


def _as_typed(default: object) -> str:
    if default in (None, []):
        return "none"
    return default if isinstance(default, str) else json.dumps(default)
