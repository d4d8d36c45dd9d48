"""Routes that only read."""

from datetime import timedelta
from http import HTTPStatus
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from council.errors import CouncilError
from council.producer.listing import Search, find_jobs, spending
from council.producer.producer import Producer
from council.producer.stats import model_stats
from council.records.base import FORMAT
from council.records.job import JobStatus
from council.records.result import Job, JobSummary, Worker
from council.records.spending import Spending
from council.records.stats import Stats
from council.records.transcript import Step
from council.service.api.bodies import Defaults, Fleet, JobPage
from council.service.api.dependencies import JobId, TheProducer, TheRoots
from council.service.diffs.difference import difference
from council.service.diffs.parsing import FileDiff, parse_patch
from council.service.diffs.syntax import highlighted
from council.service.refusals import refusing_with
from council.store.browsing import CURSOR, Budget, budget_of
from council.store.metrics import read_figures
from council.submit.replay import Prospect, prospect_of

J = TypeVar("J", bound=JobSummary)

router = APIRouter()
_PROVIDERS_OWN = {"__all__": {"__all__": {"native"}}}


@router.get("/jobs")
def list_jobs(
    producer: TheProducer,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    before: Annotated[str, Query(pattern=f"^({CURSOR})?$")] = "",
    search: Annotated[str, Query(max_length=1000, description="Words that a job must all hold.")] = "",
    status: Annotated[JobStatus | None, Query(description="`waiting` is any job at a gate.")] = None,
    repository: Annotated[str, Query(description="Its path, or the last parts of that.")] = "",
    submitted_by: str = "",
) -> JobPage:
    """Newest first."""
    wanted = Search(search, status or "", repository, submitted_by)
    jobs, cursor = find_jobs(producer.store, wanted, limit, before)
    return JobPage(jobs=[_looked_into(producer, job) for job in jobs], next=cursor)


@router.get("/jobs/{job}")
def get_job(producer: TheProducer, job_id: JobId) -> Job:
    """What `council show --json` prints."""
    return _looked_into(producer, producer.store.jobs.get(job_id))


def _looked_into(producer: Producer, job: J) -> J:
    """The job with why it cannot go on, if so. As for any follower, a lost embedded worker is replaced."""
    if job.at_rest or job.format > FORMAT:
        return job
    return job.model_copy(update={"stalled": producer.why_stalled(producer.store.jobs.spec(job.id))})


@router.get("/jobs/{job}/replay")
def get_prospect(producer: TheProducer, job_id: JobId) -> Prospect:
    """What a replay would do."""
    return prospect_of(producer, job_id)


@router.get("/jobs/{job}/replays")
def list_replays(producer: TheProducer, job_id: JobId) -> list[str]:
    """The ids of the stored jobs that replay it, oldest first."""
    return [job.id for job in producer.store.jobs.replays(job_id)]


@router.get("/jobs/{job}/diff")
def get_diff(
    producer: TheProducer,
    job_id: JobId,
    leg: str | None = None,
    stage: Annotated[str | None, Query(description="A phase's or a task's id.")] = None,
    against: Annotated[str | None, Query(description="Another leg, or stage, to compare it with.")] = None,
) -> list[FileDiff]:
    """The winning patch, a leg's or a stage's, line by line and with its syntax marked."""
    job = producer.store.jobs.get(job_id)
    with refusing_with(HTTPStatus.NOT_FOUND):
        files = parse_patch(job.leg(leg).patch.readable if leg else _result_of(job, stage))
        if against:
            reference = _result_of(job, against) if stage else job.leg(against).patch.readable
            files = difference(parse_patch(reference), files)
    return highlighted(files)


def _result_of(job: Job, stage: str | None) -> str:
    """A patch, or else text that holds none."""
    if stage is None:
        return job.patch.readable if job.patch else ""
    results = {each.id: each.answer or "" for each in job.phases}
    results |= {each.id: each.tree.readable if each.tree else "" for each in job.tasks}
    if stage not in results:
        raise CouncilError(f"Job {job.id} has no phase or task {stage!r}.")
    return results[stage]


@router.get("/jobs/{job}/budget")
def get_budget(producer: TheProducer, job_id: JobId) -> Budget:
    return budget_of(producer.store.connection, job_id)


@router.get("/jobs/{job}/patch", response_class=PlainTextResponse)
def get_patch(producer: TheProducer, job_id: JobId, leg: str | None = None) -> PlainTextResponse:
    """The winning patch, or a leg's, for `git apply`."""
    job = producer.store.jobs.get(job_id)
    with refusing_with(HTTPStatus.NOT_FOUND):
        if not (patch := job.leg(leg).patch if leg else job.patch):
            lacking = f"patch from {leg}" if leg else "winning patch"
            raise CouncilError(f"Job {job.id} ({job.status}) has no {lacking}.")
    saved_as = {"Content-Disposition": f'attachment; filename="{job.id}.patch"'}
    return PlainTextResponse(patch.text, headers=saved_as)


@router.get("/jobs/{job}/legs/{leg:path}/patch", response_class=PlainTextResponse)
def get_leg_patch(producer: TheProducer, job_id: JobId, leg: str) -> PlainTextResponse:
    return get_patch(producer, job_id, leg)


@router.get("/jobs/{job}/transcript", response_model_exclude=_PROVIDERS_OWN)
@router.get("/jobs/{job}/legs/{leg:path}/transcript", response_model_exclude=_PROVIDERS_OWN)
def get_transcript(producer: TheProducer, job_id: JobId, leg: str) -> list[list[Step]]:
    """A list of steps for each of the leg's attempts."""
    with refusing_with(HTTPStatus.NOT_FOUND):
        attempts = producer.store.legs.get(job_id, leg).view().attempts
    return [producer.store.legs.transcript(job_id, leg, number + 1) for number in range(len(attempts))]


@router.get("/workers")
def list_workers(producer: TheProducer) -> list[Worker]:
    return producer.store.fleet.workers()


@router.get("/fleet")
def get_fleet(producer: TheProducer) -> Fleet:
    """The live workers, those that were lost lately, and the work that waits for one."""
    fleet, queues = producer.store.fleet, read_figures(producer.store.connection).queues
    return Fleet(
        workers=fleet.workers(),
        lost=fleet.lost(),
        queues=dict(sorted(queues.items())),
        embedded=producer.embedded,
    )


@router.get("/spending")
def get_spending(
    producer: TheProducer,
    days: Annotated[int, Query(ge=1, le=3660)] = 30,
    utc_offset: Annotated[int, Query(gt=-1440, lt=1440, description="In minutes: where days begin.")] = 0,
) -> Spending:
    """By day, model, repository and person."""
    return spending(producer.store, days, timedelta(minutes=utc_offset))


@router.get("/repositories")
def list_repositories(roots: TheRoots) -> list[str]:
    """Those that a request may name, as far as two folders below each root."""
    return list(map(str, roots.repositories()))


@router.get("/defaults")
def get_defaults(producer: TheProducer, roots: TheRoots, repo: str | None = None) -> Defaults:
    """What a job in this repository gets if its request does not say."""
    return Defaults.model_validate(roots.settings(producer, repo), from_attributes=True)


@router.get("/stats")
def get_stats(producer: TheProducer) -> Stats:
    """How each model has done in the stored jobs."""
    return model_stats(producer.store)
