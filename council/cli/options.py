"""Arguments and options that several commands share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

from typer import Argument, Option

from council.options import OPTIONS, Command

Task = Annotated[
    str | None, Argument(metavar="TASK", help="Text, @FILE, or - for stdin.", show_default=False)
]
JobName = Annotated[
    str | None,
    Argument(metavar="JOB", help="An id or unique prefix. Default: your last from here.", show_default=False),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
LogAs = Annotated[
    Literal["text", "json"],
    Option(envvar="COUNCIL_LOG_FORMAT", case_sensitive=False, help="json logs one object a line."),
]
Detach = Annotated[bool, Option("--detach", help="Print the job's id and leave it running.")]
Apply = Annotated[bool, Option("--apply", help="Apply the winning patch.")]


def flag(name: str, *, with_default: bool = True) -> Any:
    """A job option as typer's annotation. One that takes a list or a map is repeated."""
    option = OPTIONS[name]
    kinds = {get_origin(each) or each for each in option.types}
    typed = next((each for each in (bool, int, Path) if each in kinds), str)
    value: Any = list[str] if kinds & {Sequence, Mapping} else typed
    described = option.described if with_default else option.help
    return Annotated[value | None, Option(*option.flags, metavar=option.metavar, help=described)]


def job_flags(*kinds: Command) -> dict[str, Any]:
    """The flags of a command that starts jobs of these kinds."""
    flags = {name: flag(name) for name, option in OPTIONS.items() if set(option.commands) & set(kinds)}
    return flags | ({"apply": Apply} if "code" in kinds else {}) | {"detach": Detach, "as_json": AsJson}
