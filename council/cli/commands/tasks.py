"""Working through a task list."""

from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from council.cli import output
from council.cli.commands.start import check_apply, read_params
from council.cli.options import job_flags
from council.errors import CouncilError, ParamError
from council.options import JobOptions, with_parameters

_PARAMS = {
    "strategy": Annotated[
        str | None, Option(metavar="NAME", help="solo, compete or ladder, for tasks that name none.")
    ],
    "parallel": Annotated[int | None, Option(metavar="N", help="Tasks at once. Default: 1.")],
    "allow_extra_files": Annotated[
        bool | None, Option("--allow-extra-files", help="Accept changes outside a task's `files`.")
    ],
    "review": Annotated[bool | None, Option("--review", help="Have the --judge model review what passes.")],
    "recheck": Annotated[
        bool | None, Option("--recheck/--no-recheck", help="Run finished tasks' commands again. Default: on.")
    ],
    "max_rework": Annotated[int | None, Option(metavar="N", help="Reworks a task. Default: 2.")],
    "max_rounds": Annotated[int | None, Option(metavar="N", help="Tries in all. Default: 20.")],
    "pilot": Annotated[
        str | None, Option(metavar="MODE", help="copilot, autopilot or full. Default: autopilot.")
    ],
}
"""The strategy's parameters that have flags of their own."""


@with_parameters(_PARAMS | job_flags("code"))
def tasks(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Default: tasks.md.", show_default=False)
    ] = None,
    force_unlock: Annotated[
        bool, Option("--force-unlock", help="Start even though another run holds this list.")
    ] = False,
    **options: Any,
) -> int:
    """Work through a task list, and print the patch of the tasks that passed."""
    from council.cli.following import launch
    from council.cli.stdin import attach_stdin
    from council.submit.job import draft_list

    ways = {name: options.pop(name) for name in ("detach", "as_json", "apply")}
    check_apply(apply=ways["apply"], detach=ways["detach"])
    flags = {name: value for name in _PARAMS if (value := options.pop(name)) is not None}
    options["params"] = read_params(options["params"]) | flags
    options["files"] = attach_stdin(options["files"], holds_task=False)
    producer = output.connect()
    try:
        draft = draft_list(producer, file, cast(JobOptions, options))
    except ParamError as error:
        if error.name not in flags:
            raise
        raise CouncilError(f"--{error.name.replace('_', '-')}: {error.problem}") from None
    if force_unlock and not draft.spec.dry_run and (holder := producer.store.jobs.unlock(draft.spec)):
        output.say(f"warning: job {holder} held this list, and goes on. `council cancel {holder}` stops it.")
    return launch(producer, draft, **ways)
