"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

Task = Annotated[
    str | None, Argument(metavar="TASK", help="Text, @FILE, or - for stdin.", show_default=False)
]
JobName = Annotated[
    str | None,
    Argument(
        metavar="[JOB]", help="An id or unique prefix. Default: your last from here.", show_default=False
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
LogAs = Annotated[
    Literal["text", "json"],
    Option(envvar="COUNCIL_LOG_FORMAT", case_sensitive=False, help="json logs one object a line."),
]
Detach = Annotated[bool, Option("--detach", help="Print the job's id and leave it running.")]
Models = Annotated[
    list[str] | None, Option("-m", "--model", metavar="MODEL", help="One member on this model; repeat it.")
]
Judges = Annotated[list[str] | None, Option("--judge", metavar="MODEL", help="The arbiter's model.")]
Budget = Annotated[
    int | None, Option(metavar="N", help="Never spend more; 0 is no limit. Default: 1,000,000.")
]
BudgetUsd = Annotated[
    str | None, Option(metavar="USD", help="Never spend more dollars; every model needs a price.")
]
MaxRetention = Annotated[
    str | None,
    Option(metavar="CLASS", help="Use no model less private than this: zero-retention, retained, may-train."),
]
Seed = Annotated[
    int | None, Option(metavar="N", help="Seeds the ballot's shuffle and local models' sampling.")
]


def for_any_job(
    repo: Annotated[Path | None, Option(metavar="DIR", help="The repository to work on.")] = None,
    ref: Annotated[
        str | None, Option(metavar="REV", help="Work on this commit, not the working tree.")
    ] = None,
    models: Models = None,
    judge: Judges = None,
    team: Annotated[str | None, Option(metavar="NAME", help="A roster from teams.yaml.")] = None,
    teams_file: Annotated[
        Path | None, Option("--teams", metavar="FILE", help="Look for the team here first.")
    ] = None,
    main: Annotated[str | None, Option(metavar="MODEL", help="The main model, for this job alone.")] = None,
    max_retention: MaxRetention = None,
    params: Annotated[
        list[str] | None, Option("--param", metavar="KEY=VALUE", help="A parameter of the strategy.")
    ] = None,
    budget_tokens: Budget = None,
    budget_usd: BudgetUsd = None,
    deadline: Annotated[
        str | None, Option(metavar="DURATION", help="Stop the job this long after now, such as 20m.")
    ] = None,
    difficulty: Annotated[
        str | None, Option(metavar="LEVEL", help="easy, moderate, difficult or auto: picks tier and steps.")
    ] = None,
    max_children: Annotated[int | None, Option(metavar="N", help="Attempts in all. Default: 64.")] = None,
    max_concurrency: Annotated[int | None, Option(metavar="N", help="Legs at once. Default: 8.")] = None,
    max_steps: Annotated[int | None, Option(metavar="N", help="Model turns a leg. Default: 40.")] = None,
    seed: Seed = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the roster and caps, try the base, and stop.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None: ...


def for_code(
    verify: Annotated[str | None, Option(metavar="CMD", help="A patch must pass this command.")] = None,
    verify_retries: Annotated[
        int | None, Option(metavar="N", help="Try a failing verify command again. Default: 0.")
    ] = None,
    protect: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Also verify with the base's copy of these files.")
    ] = None,
    setup: Annotated[str | None, Option(metavar="CMD", help="Installs dependencies, with network.")] = None,
    allow_network: Annotated[
        bool | None, Option("--allow-network", help="Let commands reach the network.")
    ] = None,
    allow_local: Annotated[
        list[str] | None, Option(metavar="PORT", help="Let commands reach this local port, or socket path.")
    ] = None,
    env: Annotated[list[str] | None, Option(metavar="NAME", help="Let this variable into commands.")] = None,
    copy: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Send these ignored files too, through Redis.")
    ] = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="JOB[:LEG]", help="Start from this candidate; TASK follows up.")
    ] = None,
    apply: Annotated[bool, Option("--apply", help="Apply the winning patch.")] = False,
) -> None: ...


def taking(*groups: Callable[..., None]) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Give a command the options of each group, which reach it as `**options`."""

    def decorate(command: Callable[..., int]) -> Callable[..., int]:
        @functools.wraps(command)
        def with_options(**options: Any) -> int:
            return command(**options)

        every = [
            each for source in (command, *groups) for each in inspect.signature(source).parameters.values()
        ]
        named = [each for each in every if each.kind is not each.VAR_KEYWORD]
        with_options.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in named}
        return with_options

    return decorate
