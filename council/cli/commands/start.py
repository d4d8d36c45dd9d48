"""Commands that start a job."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from council.cli import output
from council.cli.options import AsJson, Detach, JobName, Task, flag, job_flags
from council.errors import CouncilError
from council.options import OPTIONS, JobOptions, with_parameters

if TYPE_CHECKING:
    from council.records.result import Job


def _strategy_names() -> list[str]:
    from importlib.metadata import entry_points

    return sorted(entry_points(group="council.strategies").names)


@with_parameters(job_flags("code"))
def compete(
    task: Task = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="How hard to try: quick, thorough, or a preset of yours.")
    ] = None,
    **options: Any,
) -> int:
    """Have members race to write a patch, and print the best one that passes."""
    return submit(preset or "compete", task, **options)


@with_parameters(job_flags("ask"))
def ask(task: Task = None, **options: Any) -> int:
    """Have members answer independently, and print the answer that the arbiter picks."""
    return submit("judge", task, **options)


@with_parameters(job_flags("review"))
def review(
    focus: Annotated[
        str,
        Argument(metavar="FOCUS", help="What to look at: text, @FILE, or - for stdin.", show_default=False),
    ] = "",
    **options: Any,
) -> int:
    """Have members review this branch's changes, and print the findings that the arbiter upholds."""
    options["base"] = options["base"] or ""  # Never a preset of that name.
    return submit("review", focus, **options)


@with_parameters(job_flags("code", "review"))
def run(
    strategy: Annotated[
        str, Argument(metavar="STRATEGY", help="Or a preset's name or file.", autocompletion=_strategy_names)
    ],
    task: Task = None,
    **options: Any,
) -> int:
    """Run any installed strategy, or a preset."""
    return submit(strategy, task, **options)


@with_parameters({name: flag(name, with_default=False) for name, option in OPTIONS.items() if option.replay})
def replay(
    job: JobName = None,
    leg: Annotated[list[str] | None, Option(metavar="ID", help="Only this failed leg; repeat it.")] = None,
    model: Annotated[
        str | None, Option("-m", "--model", metavar="MODEL", help="Instead of the main model.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Start the legs again, not from their last step.")] = False,
    detach: Detach = False,
    as_json: AsJson = False,
    **options: Any,
) -> int:
    """Go on with a job's stopped legs, on the main model if one is set, reusing the rest."""
    from council.cli.following import launch
    from council.submit.replay import draft_replay

    producer = output.connect()
    job_id = producer.resolve(job)
    output.say(f"Replaying job {job_id}.")
    draft = draft_replay(
        producer, job_id, cast(JobOptions, options), legs=leg or (), model=model, fresh=fresh
    )
    return launch(producer, draft, detach=detach, as_json=as_json)


def submit(
    strategy: str,
    task: str | None,
    *,
    params: list[str] | None = None,
    detach: bool = False,
    as_json: bool = False,
    apply: bool = False,
    then: Callable[["Job"], int] | None = None,
    **options: Any,
) -> int:
    """Start a job and see it through. `then` is given the job if it ends well, and returns the exit code."""
    from council.cli.following import launch
    from council.cli.stdin import attach_stdin, holds_task
    from council.submit.follow_up import needs_no_task
    from council.submit.job import draft_job

    check_apply(apply=apply, detach=detach)
    producer = output.connect()
    job_options = cast(JobOptions, options | {"params": read_params(params)})
    if task is None and (strategy == "review" or needs_no_task(producer, job_options)):
        task = ""  # A script's stdin may never close.
    job_options["files"] = attach_stdin(options.get("files"), holds_task=holds_task(task))
    draft = draft_job(producer, strategy, _read_task(task), job_options)
    if apply and not draft.writes_code:
        raise CouncilError(f"--apply has nothing to apply: this {strategy} job changes no repository.")
    code = launch(producer, draft, detach=detach, as_json=as_json, apply=apply)
    return then(producer.store.jobs.get(draft.spec.id)) if then and not code else code


def check_apply(*, apply: bool, detach: bool) -> None:
    if apply and detach:
        raise CouncilError(
            "--apply needs the result, and --detach does not wait for it. Use `council apply` later."
        )


def read_params(pairs: list[str] | None) -> dict[str, object]:
    return dict(map(_param, pairs or []))


def _read_task(given: str | None) -> str:
    from council.submit.checks import MAX_TASK_BYTES

    if given in (None, "-"):
        if sys.stdin is None or (given is None and sys.stdin.isatty()):
            return ""
        source, data = "stdin", sys.stdin.buffer.read(MAX_TASK_BYTES + 8)
    elif given and given.startswith("@"):
        source = given[1:]
        try:
            with Path(source).expanduser().open("rb") as file:
                data = file.read(MAX_TASK_BYTES + 8)
        except OSError as error:
            # "@login_required is missing from the view" is a task, not a file.
            words = source.split()
            if len(words) > 2 and "/" not in words[0] and not source.endswith((".md", ".txt")):
                return given
            raise CouncilError(
                f"The task file {source} cannot be read: {error.strerror}. "
                "If that is the task itself, send it on stdin."
            ) from None
    else:
        return given or ""
    try:
        # What is over the limit may be cut inside a character, and is refused for its size.
        if len(data) > MAX_TASK_BYTES:
            return data.decode(errors="replace")
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise CouncilError(f"The task in {source} is not UTF-8. Save it as UTF-8.") from None


def _param(pair: str) -> tuple[str, object]:
    key, equals, value = (part.strip() for part in pair.partition("="))
    if not (key and equals):
        raise CouncilError(f"--param {pair!r} should be KEY=VALUE.")
    if not value.startswith(("{", "[")):
        return key, value
    try:
        return key, json.loads(value)
    except ValueError as error:
        raise CouncilError(f"--param {key}: not valid JSON: {error}.") from None
