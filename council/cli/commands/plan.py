"""Drafting a task file."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from council.cli import output
from council.cli.commands.start import submit
from council.cli.options import job_flags
from council.errors import CouncilError, ExitCode
from council.options import with_parameters

if TYPE_CHECKING:
    from council.records.result import Job


@with_parameters(job_flags("plan"))
def plan(
    goal: Annotated[
        str | None, Argument(metavar="GOAL", help="Text, @FILE, or - for stdin.", show_default=False)
    ] = None,
    file: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Also save it as this new file.")
    ] = None,
    **options: Any,
) -> int:
    """Have a read-only planner draft a task file, and print it."""
    options["repo"] = options["repo"] or Path()
    if file is None:
        return submit("plan", goal, **options)
    if options["detach"]:
        raise CouncilError(
            "--output needs the result, and --detach does not wait. Use `council wait > FILE`."
        )
    new = file.expanduser()
    if os.path.lexists(new):
        raise CouncilError(f"--output: {new} exists, and is never overwritten. Name a new file.")
    if not (new.parent.is_dir() and os.access(new.parent, os.W_OK)):
        raise CouncilError(f"--output: {new.parent} is not a folder that you can write to. Name another.")
    return submit("plan", goal, then=lambda job: _save(job, new), **options)


def _save(job: "Job", file: Path) -> int:
    if job.answer is None:
        return ExitCode.DONE
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(job.answer)
    except OSError as error:
        # stdout already holds the result, so this failure must not add a second JSON document.
        output.say(f"error: {file}: {error.strerror}. `council wait {job.id}` prints the plan again.")
        return ExitCode.BAD_INPUT
    output.say(f"Saved it as {file}. Work through it with `council tasks {file}`.")
    return ExitCode.DONE
