"""Commands that put a job's patch somewhere."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from council.cli import output
from council.cli.commands.jobs import LegId
from council.cli.options import AsJson, JobName
from council.errors import CouncilError
from council.paths import applied_dir


def settle_checkouts() -> None:
    """Put right every checkout in which an apply or undo was killed."""
    if any(applied_dir().glob("*/pending")):
        from council.repo.delivery.transaction import settle_all

        settle_all(output.say)


def apply(
    job: JobName = None,
    leg: LegId = None,
    repo: Annotated[
        Path | None, Option(metavar="DIR", help="The checkout to change. Default: the job's.")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Take it back, keeping your later edits.")] = False,
    branch: Annotated[
        str | None, Option(metavar="NAME", help="Commit it to this new branch, and change no file.")
    ] = None,
    with_tests: Annotated[bool, Option("--with-tests", help="Add the others' tests that it passed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Apply a job's patch to your checkout: all of it, or none. Finished tasks get their boxes ticked."""
    from council.cli.following import report_applied
    from council.producer.applying import apply_job, branch_job, undo_job

    if undo and branch is not None:
        raise CouncilError(
            "--undo is for your files, not for --branch. Delete a branch with `git branch -D`."
        )
    if not undo:  # An undo settles its checkout under its own lock, since it must know what was rolled back.
        settle_checkouts()
    producer = output.connect()
    job_id = producer.resolve(job)
    output.say(f"{'Taking back' if undo else 'Applying'} job {job_id}.")
    done: dict[str, object]
    if undo:
        done = {"undone": (paths := undo_job(producer, job_id, leg, repo))}
        output.say(f"Took back job {job_id}: {', '.join(paths)}")
    elif branch is not None:
        done = {
            "branch": branch,
            "commits": branch_job(producer, job_id, branch, leg, repo, with_tests=with_tests),
        }
        output.say(f"Committed job {job_id} to the new branch {branch}. Your files are as they were.")
    else:
        done = {"applied": (paths := apply_job(producer, job_id, leg, repo, with_tests=with_tests))}
        report_applied(job_id, paths)
    if as_json:
        output.as_json(producer.store.jobs.get(job_id).model_dump(mode="json") | done)


def checkout(
    candidate: Annotated[str, Argument(metavar="JOB[:LEG]", help="A job's winner, or that leg.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    as_json: AsJson = False,
) -> None:
    """Put a candidate's tree in a folder, where `git diff` shows its patch."""
    from council.producer.applying import open_candidate

    opened = open_candidate(output.connect(), candidate, folder)
    output.say(f"Opened {candidate} in {opened}. `git diff` there shows the patch.")
    if as_json:
        output.as_json({"folder": str(opened)})
