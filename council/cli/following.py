"""Seeing a job through: its progress, Ctrl-C, and its result."""

from collections.abc import Iterator
from contextlib import contextmanager

from council.cli import output
from council.cli.display.progress import show_progress
from council.cli.display.roster import ceiling_in_dollars, roster
from council.errors import CouncilError, ExitCode
from council.producer.producer import Draft, Producer
from council.records.models import ModelName
from council.records.result import Job
from council.views.terminal import next_step, summary


def launch(producer: Producer, draft: Draft, *, detach: bool, as_json: bool, apply: bool = False) -> int:
    """Start the job, follow it unless `detach`, and print its result. Returns the exit code."""
    spec = draft.spec
    if producer.embedded and not spec.dry_run:
        _fetch_local_models(spec.all_models)
    output.say(roster(spec))
    if dollars := ceiling_in_dollars(spec, draft.settings):
        output.say(dollars)
    try:
        producer.start(draft)
        if detach:
            return _detached(producer, spec.id, as_json)
        show_progress(producer.follow(spec.id))
    except KeyboardInterrupt:
        if not producer.store.jobs.summaries([spec.id]):
            raise
        apply = False
        if producer.cancel(spec.id):
            output.say(f"Cancelled job {spec.id}. It has stopped spending, and its work is kept.")
        producer.wait(spec.id)
    job = producer.store.jobs.get(spec.id)
    applying = apply and bool(job.patch) and job.status == "done"
    code = print_result(job, as_json, applying=applying)
    return _apply(producer, job) if applying else code


def watch_job(producer: Producer, job_id: str) -> Job:
    """Follow a job that this command did not start, and so does not cancel."""
    with only_watching(job_id):
        if not producer.store.jobs.summaries([job_id])[0].at_rest:
            show_progress(producer.follow(job_id))
    return producer.store.jobs.get(job_id)


@contextmanager
def only_watching(job_id: str) -> Iterator[None]:
    """On Ctrl-C, say that the job goes on."""
    try:
        yield
    except KeyboardInterrupt:
        output.say(f"Job {job_id} goes on, and may still spend. `council cancel {job_id}` stops it.")
        raise


def print_result(job: Job, as_json: bool, *, applying: bool = False) -> int:
    output.say(summary(job))
    if not applying and (hint := next_step(job)):
        output.say(hint)
    if as_json:
        output.as_json(job.model_dump(mode="json"))
    elif job.answer is not None:
        output.result(job.answer)
    return job.exit_code or ExitCode.DONE


def report_applied(job_id: str, paths: list[str]) -> None:
    output.say(f"Applied job {job_id}: {', '.join(paths)}" if paths else f"Job {job_id} was already applied.")


def _apply(producer: Producer, job: Job) -> int:
    from council.producer.applying import apply_job

    try:
        report_applied(job.id, apply_job(producer, job.id))
    except CouncilError as error:
        # stdout already holds the result, so this failure must not add a second JSON document.
        output.say(f"error: {error}")
        return error.exit_code
    return ExitCode.DONE


def _detached(producer: Producer, job_id: str, as_json: bool) -> int:
    if not producer.embedded and not producer.store.fleet.workers():
        output.say("No worker is running. The job waits for a `council worker`.")
    if as_json:
        output.as_json(producer.store.jobs.get(job_id).model_dump(mode="json"))
    else:
        output.result(job_id)
    return ExitCode.DONE


def _fetch_local_models(models: list[str]) -> None:
    """Download the `local` models. The worker would do it too, but here the user sees the progress."""
    for model in map(ModelName.parse, models):
        if model.provider == "local":
            from workers.models.local.prepare import prepare

            prepare(model.name, output.say)
