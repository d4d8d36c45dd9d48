"""What a tool is, how a built-in one is declared, and how it shows a long result."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from council.text import clip_middle
from workers.models.interface import ToolSpec


class ToolError(Exception):
    """A wrong call. The message goes back to the model, which may try again."""


@dataclass(frozen=True)
class Tool:
    """A function that a model may call, with the description that the model is shown."""

    spec: ToolSpec
    run: Callable[[dict[str, Any]], Awaitable[str]]
    changes_files: bool = False


class Arguments(BaseModel):
    """A built-in tool's arguments. The subclass's name and docstring are the tool's."""

    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)


A = TypeVar("A", bound=Arguments)


def declare(kind: type[A], run: Callable[[A], Awaitable[str]], changes_files: bool = False) -> Tool:
    async def validate_and_run(arguments: dict[str, Any]) -> str:
        try:
            valid = kind.model_validate({key: value for key, value in arguments.items() if value is not None})
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            raise ToolError(f"{problems}. The arguments are: {', '.join(kind.model_fields)}.") from None
        return await run(valid)

    return Tool(_spec(kind), validate_and_run, changes_files)


def page(
    lines: Sequence[str], offset: int, limit: int, count: int | None = None, numbered: bool = False
) -> str:
    """Up to `count` lines from the 1-based `offset`, in about `limit` characters."""
    start = max(offset, 1) - 1
    if lines and start >= len(lines):
        raise ToolError(f"offset {offset} is past the end: there are {len(lines)} lines.")
    shown: list[str] = []
    room = limit
    for number, line in enumerate(lines[start : start + count if count else None], start + 1):
        text = f"{number}\t{line}" if numbered else line
        room -= len(text) + 1
        if room < 0 and shown:
            break
        shown.append(clip_middle(text, limit, "Use grep to see within this line."))
    if (end := start + len(shown)) < len(lines):
        shown.append(f"[Lines {start + 1}-{end} of {len(lines)}. For the rest, use offset={end + 1}.]")
    return "\n".join(shown)


@cache
def _spec(kind: type[Arguments]) -> ToolSpec:
    """The tool as a model is shown it. Arguments have only names and types: every request pays for them."""
    schema = kind.model_json_schema()
    parameters = {
        "type": "object",
        "properties": {name: {"type": field["type"]} for name, field in schema["properties"].items()},
        "required": schema.get("required", []),
    }
    return ToolSpec(kind.__name__.lower(), " ".join(schema["description"].split()), parameters)
