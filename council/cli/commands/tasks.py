"""Working through a task list."""

from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from council.cli import output
from council.cli.commands.start import check_apply, read_params
from council.cli.options import for_any_job, for_code, taking
from council.errors import CouncilError

_OWN = ("strategy", "parallel", "allow_extra_files", "review", "recheck", "max_rework", "max_rounds", "pilot")


def _for_a_list(
    strategy: Annotated[
        str | None, Option(metavar="NAME", help="solo, compete or ladder, for tasks that name none.")
    ] = None,
    parallel: Annotated[int | None, Option(metavar="N", help="Tasks at once. Default: 1.")] = None,
    allow_extra_files: Annotated[
        bool | None, Option("--allow-extra-files", help="Accept changes outside a task's `files`.")
    ] = None,
    review: Annotated[
        bool | None, Option("--review", help="Have the --judge model review what passes.")
    ] = None,
    recheck: Annotated[
        bool | None, Option("--recheck/--no-recheck", help="Run finished tasks' commands again. Default: on.")
    ] = None,
    max_rework: Annotated[int | None, Option(metavar="N", help="Reworks a task. Default: 2.")] = None,
    max_rounds: Annotated[int | None, Option(metavar="N", help="Tries in all. Default: 20.")] = None,
    pilot: Annotated[
        str | None, Option(metavar="MODE", help="copilot, autopilot or full. Default: autopilot.")
    ] = None,
) -> None: ...


@taking(_for_a_list, for_code, for_any_job)
def tasks(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Default: tasks.md.", show_default=False)
    ] = None,
    force_unlock: Annotated[
        bool, Option("--force-unlock", help="Start even though another run holds this list.")
    ] = False,
    **options: Any,
) -> int:
    """Work through a task list, and print the patch of the tasks that passed."""
    from council.cli.following import launch
    from council.producer.drafts.drafting import draft_list
    from council.producer.options import JobOptions

    ways = {name: options.pop(name) for name in ("detach", "as_json", "apply")}
    check_apply(apply=ways["apply"], detach=ways["detach"])
    flags = {name: value for name in _OWN if (value := options.pop(name)) is not None}
    options["params"] = read_params(options["params"]) | flags
    producer = output.connect()
    try:
        draft = draft_list(producer, file, cast(JobOptions, options))
    except CouncilError as error:
        name, colon, rest = str(error).removeprefix("--param ").partition(":")
        if name not in flags:
            raise
        raise CouncilError(f"--{name.replace('_', '-')}{colon}{rest}") from None
    if force_unlock and not draft.spec.dry_run and (holder := producer.store.jobs.unlock(draft.spec)):
        output.say(f"warning: job {holder} held this list, and goes on. `council cancel {holder}` stops it.")
    return launch(producer, draft, **ways)
