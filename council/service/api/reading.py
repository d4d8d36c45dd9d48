"""Routes that change nothing."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from council.errors import CouncilError
from council.producer.stats import model_stats
from council.records.result import Job, Worker
from council.records.stats import Stats
from council.records.transcript import Step
from council.service.api.bodies import JobPage
from council.service.api.dependencies import JobId, TheProducer
from council.service.refusals import refusing_with
from council.store.browsing import CURSOR, Budget, budget_of, jobs_before

router = APIRouter()
_PROVIDERS_OWN = {"__all__": {"__all__": {"native"}}}


@router.get("/jobs")
def list_jobs(
    producer: TheProducer,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    before: Annotated[str, Query(pattern=f"^({CURSOR})?$")] = "",
) -> JobPage:
    """Newest first."""
    ids, cursor = jobs_before(producer.store.connection, before, limit)
    return JobPage(jobs=producer.store.jobs.summaries(ids), next=cursor)


@router.get("/jobs/{job}")
def get_job(producer: TheProducer, job_id: JobId) -> Job:
    """What `council show --json` prints."""
    return producer.store.jobs.get(job_id)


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


@router.get("/stats")
def get_stats(producer: TheProducer) -> Stats:
    """How each model has done in the stored jobs."""
    return model_stats(producer.store)
