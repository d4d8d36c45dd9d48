"""Every option of a job, declared once.

The command line, the Python client, the HTTP API, MCP, follow-ups, replays and the reference page all
derive their options from `JobOptions`. This module imports no library, so that `--help` stays instant.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, TypeVar, Union, get_args, get_origin

from council.errors import CouncilError, unknown

F = TypeVar("F", bound=Callable[..., Any])
Command = Literal["code", "ask", "plan", "review"]
"""A kind of command that starts a job. `code` is any whose members may write."""


@dataclass(frozen=True)
class Option:
    """What an option means and where it is offered. It is closed to HTTP and MCP unless it says otherwise."""

    help: str
    metavar: str | None = None
    flags: tuple[str, ...] = ()
    """By default, its name with dashes."""
    commands: tuple[Command, ...] = get_args(Command)
    """The kinds of command that have its flag."""
    setting: str | bool = True
    """The setting that it overrides: True for that of the same name, False for none."""
    default: Any = None
    """That setting's default, where the help should show it."""
    needs_repository: bool = False
    inherited: bool = False
    """A follow-up takes it over from the job that it starts from."""
    replay: bool = False
    """A replay may be given it anew."""
    http: bool = False
    """Open to requests. If it names a file, a variable or an address, `Roots` must check it first."""
    mcp: str | bool = False
    """Open to agents, who read this text, or else `help`."""
    types: tuple[Any, ...] = ()
    """What its annotation in `JobOptions` accepts, besides None."""

    @property
    def described(self) -> str:
        return self.help if self.default is None else f"{self.help} Default: {self.default:,}."

    def json_type(self, value: Any) -> Any:
        """Its type in a JSON request, where `value` is the type of any JSON value."""
        as_json = {Sequence: list[str], Mapping: dict[str, value], Path: None}
        return Union[None, *(as_json.get(get_origin(each) or each, each) for each in self.types)]


def _for_code(help: str, metavar: str | None = None, **more: Any) -> Option:
    """An option that says how patches are made or checked."""
    return Option(
        help, metavar, **{"commands": ("code",), "needs_repository": True, "inherited": True, **more}
    )


def _for_commands(help: str, metavar: str | None = None, **more: Any) -> Option:
    """An option that says what commands need in order to run."""
    return _for_code(help, metavar, commands=("code", "review"), **more)


class JobOptions(TypedDict, total=False):
    """The options of a job. What is left out, or None, comes from the settings."""

    verify: Annotated[str | None, _for_code("A patch must pass this command.", "CMD", http=True, mcp=True)]
    verify_files: Annotated[
        str | None, _for_code("Runs just the test files put in place of {files}.", "CMD", http=True)
    ]
    verify_retries: Annotated[
        int | None, _for_code("Try a failing verify command again.", "N", default=0, http=True)
    ]
    protect: Annotated[
        Sequence[str] | None, _for_code("Also verify with the base's copy of these files.", "GLOB", http=True)
    ]
    setup: Annotated[str | None, _for_commands("Installs dependencies, with network.", "CMD", http=True)]
    allow_network: Annotated[bool | None, _for_commands("Let commands reach the network.", http=True)]
    allow_local: Annotated[
        Sequence[int | str] | None,
        _for_commands("Let commands reach this local port, or socket path.", "PORT"),
    ]
    env: Annotated[Sequence[str] | None, _for_commands("Let this variable into commands.", "NAME", http=True)]
    copy: Annotated[
        Sequence[str] | None,
        _for_commands("Send these ignored files too, through Redis.", "GLOB", inherited=False, http=True),
    ]
    start_from: Annotated[
        str | None,
        Option(
            "Follow up this job's patch, answer or findings.",
            "JOB[:LEG]",
            ("--from",),
            ("code", "ask"),
            setting=False,
            http=True,
            mcp="JOB or JOB:LEG: a patch to build on, an answer to follow up, or a review to fix.",
        ),
    ]
    files: Annotated[
        Sequence[str | Path | tuple[str, bytes]] | None,
        Option(
            "Attach this text, image or PDF, or - for stdin; repeat it.",
            "PATH",
            ("--file",),
            setting=False,
            http=True,
            mcp="Paths of text files, images and PDFs that members and the arbiter should see.",
        ),
    ]
    repo: Annotated[
        str | Path | None,
        Option(
            "The repository to work on.",
            "DIR",
            setting=False,
            http=True,
            mcp="compete and review use this project's; other strategies get one only here.",
        ),
    ]
    ref: Annotated[
        str | None,
        Option(
            "Work on this commit, not the working tree.",
            "REV",
            setting=False,
            needs_repository=True,
            http=True,
            mcp=True,
        ),
    ]
    base: Annotated[
        str | None,
        Option(
            "Review what changed since the merge base with this. Default: the default branch.",
            "REV",
            commands=("review",),
            setting=False,
            http=True,
            mcp="For the review strategy: the branch that the change is for. Default: the default branch.",
        ),
    ]
    models: Annotated[
        Sequence[str] | None,
        Option(
            "One member on this model; repeat it.",
            "MODEL",
            ("-m", "--model"),
            setting="members",
            http=True,
            mcp="One member each, as provider/name.",
        ),
    ]
    judge: Annotated[
        str | Sequence[str] | None, Option("The arbiter's model.", "MODEL", replay=True, http=True, mcp=True)
    ]
    team: Annotated[str | None, Option("A roster from teams.yaml.", "NAME", http=True, mcp=True)]
    teams_file: Annotated[
        str | Path | None,
        Option("Look for the team here first.", "FILE", ("--teams",), setting=False, http=True),
    ]
    main: Annotated[str | None, Option("The main model, for this job alone.", "MODEL", http=True)]
    max_retention: Annotated[
        str | None,
        Option(
            "Use no model less private than this: zero-retention, retained, may-train.",
            "CLASS",
            replay=True,
            http=True,
        ),
    ]
    params: Annotated[
        Mapping[str, object] | None,
        Option(
            "A parameter of the strategy.",
            "KEY=VALUE",
            ("--param",),
            setting=False,
            http=True,
            mcp="The strategy's own.",
        ),
    ]
    budget_tokens: Annotated[
        int | None,
        Option(
            "Never spend more tokens; 0 is no limit.",
            "N",
            default=1_000_000,
            replay=True,
            http=True,
            mcp=True,
        ),
    ]
    budget_usd: Annotated[
        float | str | None,
        Option(
            "Never spend more dollars; every model needs a price.", "USD", replay=True, http=True, mcp=True
        ),
    ]
    deadline: Annotated[
        float | str | None,
        Option("Stop the job this long after now, such as 20m.", "DURATION", http=True, mcp=True),
    ]
    difficulty: Annotated[
        str | None, Option("easy, moderate, difficult or auto: picks tier and steps.", "LEVEL", http=True)
    ]
    max_children: Annotated[int | None, Option("Attempts in all.", "N", default=64, http=True)]
    max_concurrency: Annotated[int | None, Option("Legs at once.", "N", default=8, http=True)]
    max_steps: Annotated[int | None, Option("Model turns a leg.", "N", default=100, http=True)]
    seed: Annotated[
        int | None,
        Option("Seeds the ballot's shuffle and local models' sampling.", "N", setting=False, http=True),
    ]
    submitted_by: Annotated[
        str | None,
        Option("Whose job it is, in lists. Default: your login name.", "NAME", replay=True, http=True),
    ]
    dry_run: Annotated[
        bool | None, Option("Show the roster and caps, try the base, and stop.", setting=False, http=True)
    ]
    flow: Annotated[
        str | Path | None,
        Option("For the flow strategy: its name or file.", commands=(), setting=False, http=True, mcp=True),
    ]
    task_file: Annotated[
        str | Path | None, Option("For the tasks strategy: the list's file.", commands=(), setting=False)
    ]


def _declared(name: str, annotation: Any) -> Option:
    union, option = get_args(annotation)
    flags = option.flags or (f"--{name.replace('_', '-')}",)
    return replace(option, flags=flags, types=get_args(union)[:-1])  # type: ignore[no-any-return]


OPTIONS = {name: _declared(name, each) for name, each in JobOptions.__annotations__.items()}
SETTINGS = {
    name: each.setting if isinstance(each.setting, str) else name
    for name, each in OPTIONS.items()
    if each.setting
}
"""For each option that overrides a setting, the name of that setting."""


def check_names(given: Iterable[str], *, replay: bool = False) -> None:
    """Refuse an option that a job, or a replay, does not have."""
    known = [name for name, option in OPTIONS.items() if option.replay or not replay]
    for name in sorted(set(given).difference(known)):
        raise CouncilError(unknown("option", name, known))


def as_settings(options: Mapping[str, object]) -> dict[str, object]:
    """Those of the options that override settings, under the names that `council.toml` uses."""
    return {SETTINGS[name]: value for name, value in options.items() if name in SETTINGS}


def with_parameters(annotations: Mapping[str, Any]) -> Callable[[F], F]:
    """Show a function's `**options` as these parameters, to a library that reads signatures."""

    def decorate(function: F) -> F:
        own = [
            each for each in inspect.signature(function).parameters.values() if each.kind != each.VAR_KEYWORD
        ]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in annotations.items()
        ]
        function.__signature__ = inspect.signature(function).replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        function.__annotations__ |= annotations
        return function

    return decorate
