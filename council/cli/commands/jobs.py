"""Commands on jobs that exist."""

import os
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from council.cli import output
from council.cli.options import AsJson, JobName
from council.errors import CouncilError

LegId = Annotated[str | None, Option("--leg", metavar="ID", help="This leg, not the winner.")]


def jobs(
    limit: Annotated[int, Option(min=1, max=10**6, metavar="N", help="How many.")] = 20,
    search: Annotated[str, Option(metavar="WORDS", help="Only jobs that hold all of these words.")] = "",
    status: Annotated[
        Literal["queued", "running", "waiting", "done", "undecided", "failed", "cancelled"] | None,
        Option(case_sensitive=False, help="Only jobs in this state."),
    ] = None,
    repo: Annotated[str, Option(metavar="DIR", help="Only this repository's jobs: a folder or a name.")] = "",
    submitted_by: Annotated[str, Option(metavar="NAME", help="Only this person's jobs.")] = "",
    as_json: AsJson = False,
) -> None:
    """List the latest jobs."""
    from council.cli.display.listings import job_list
    from council.producer.listing import Search, find_jobs
    from council.repo.locate import find_root

    root = find_root(Path(repo).resolve()) if repo and os.path.isdir(repo) else None  # noqa: PTH112
    wanted = Search(search, status or "", str(root or repo), submitted_by)
    found, _ = find_jobs(output.connect().store, wanted, limit)
    if as_json:
        output.as_json([job.model_dump(mode="json") for job in found])
    elif found:
        output.report(job_list(found))
    else:
        output.say("There are no jobs yet." if wanted == Search() else "No job matches.")


def show(
    job: JobName = None,
    leg: LegId = None,
    transcript: Annotated[bool, Option("--transcript", help="Print the leg's conversation.")] = False,
    task: Annotated[str | None, Option(metavar="ID", help="Print this finished task's own patch.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a job's ranking, evidence and cost, or one leg's answer or transcript."""
    from council.cli.display.listings import transcripts
    from council.views.terminal import details

    producer = output.connect()
    found = producer.store.jobs.get(producer.resolve(job))
    if task is not None:
        from council.producer.applying import task_patch

        if leg or transcript:
            raise CouncilError("--task prints a patch, and goes with neither --leg nor --transcript.")
        patch = task_patch(producer, found.id, task)
        return output.as_json({"task": task, "patch": patch}) if as_json else output.result(patch)
    if not (leg or transcript):
        if job is None:
            output.say(f"Showing job {found.id}, your last from here.")
        return output.as_json(found.model_dump(mode="json")) if as_json else output.report(details(found))
    if not (leg_id := leg or found.winner):
        raise CouncilError(f"Job {found.id} has no winner. Name a leg with --leg.")
    chosen = found.leg(leg_id)
    output.say(f"Job {found.id}, leg {chosen.id}: {chosen.error or chosen.status}")
    if transcript:
        attempts = [
            producer.store.legs.transcript(found.id, chosen.id, n + 1) for n in range(len(chosen.attempts))
        ]
        if as_json:
            return output.as_json(
                [[step.model_dump(mode="json", exclude={"native"}) for step in steps] for steps in attempts]
            )
        return output.report(transcripts(chosen, attempts))
    if as_json:
        return output.as_json(chosen.model_dump(mode="json"))
    if text := (chosen.result.output if chosen.result else chosen.answer):
        output.result(text)
    return None


def watch(job: JobName = None, as_json: AsJson = False) -> None:
    """Follow a job's progress. With --json, print one event a line."""
    from council.cli.following import only_watching, watch_job
    from council.views.terminal import summary

    producer = output.connect()
    job_id = producer.resolve(job)
    output.say(f"Watching job {job_id}.")
    if as_json:
        with only_watching(job_id):
            output.json_lines(event.model_dump(mode="json") for event in producer.follow(job_id))
    else:
        output.say(summary(watch_job(producer, job_id)))


def wait(job: JobName = None, as_json: AsJson = False) -> int:
    """Wait for a job, then print and exit as it does."""
    from council.cli.following import print_result, watch_job

    producer = output.connect()
    job_id = producer.resolve(job)
    output.say(f"Waiting for job {job_id}.")
    return print_result(watch_job(producer, job_id), as_json)


def cancel(job: JobName = None, as_json: AsJson = False) -> None:
    """Stop a job's spending, and keep what was paid for."""
    producer = output.connect()
    job_id = producer.resolve(job)
    output.say(f"Cancelled job {job_id}." if producer.cancel(job_id) else f"Job {job_id} had already ended.")
    producer.wait_until_stopped(job_id, 10)
    if as_json:
        output.as_json(producer.store.jobs.get(job_id).model_dump(mode="json"))


def stats(as_json: AsJson = False) -> None:
    """Show how each model has done: pass rate, win rate, cost a win, and consistency as a judge."""
    from council.cli.display.listings import stats_tables
    from council.producer.stats import model_stats

    found = model_stats(output.connect().store)
    if as_json:
        output.as_json(found.model_dump(mode="json"))
    elif tables := stats_tables(found):
        output.report(tables)
    else:
        output.say("No judged job has finished yet.")


def gc(
    older_than: Annotated[str, Option(metavar="AGE", help="How long ago they ended: 30d, 12h, 0s.")],
    as_json: AsJson = False,
) -> None:
    """Delete finished jobs, and the snapshots that only they needed."""
    from council.cleanup import delete_jobs
    from council.config.schema import parse_age

    try:
        age = parse_age(older_than)
    except ValueError as error:
        raise CouncilError(f"--older-than {older_than!r} {error}.") from None
    producer = output.connect()
    deleted = delete_jobs(producer.store, age, embedded=producer.embedded)
    output.say(f"Deleted {len(deleted)} finished job{'' if len(deleted) == 1 else 's'}.")
    if as_json:
        output.as_json({"deleted": deleted})
