"""Routes that start, stop or release a job. Each returns the job as it then stands."""

import json
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Request, Response

from council.producer.producer import Draft
from council.records.result import Job
from council.service.api.bodies import Answer, Body, Replaying, Submission
from council.service.api.dependencies import JobId, TheProducer, TheRoots
from council.service.refusals import refusing_with
from council.store.idempotency import IdempotencyKey
from council.submit.replay import draft_replay

router = APIRouter()


class _Starter:
    """Starts a job at most once for each `Idempotency-Key`."""

    def __init__(
        self,
        producer: TheProducer,
        request: Request,
        response: Response,
        idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
    ) -> None:
        self._producer, self._path, self._response = producer, request.url.path, response
        self._key = idempotency_key

    def start(self, body: Body, make_draft: Callable[[], Draft]) -> Job:
        with self._producer.submitting():
            job_id = (
                self._once(self._key, body, make_draft) if self._key else self._producer.start(make_draft())
            )
        self._response.headers["Location"] = f"/api/jobs/{job_id}"
        return self._producer.store.jobs.get(job_id)

    def _once(self, name: str, body: Body, make_draft: Callable[[], Draft]) -> str:
        store = self._producer.store
        request = json.dumps([self._path, body.model_dump(exclude_defaults=True)], sort_keys=True)
        key = IdempotencyKey(store.connection, name, request)
        with refusing_with(HTTPStatus.CONFLICT):
            job_id = key.job()
        if job_id and store.jobs.summaries([job_id]):
            self._response.status_code = HTTPStatus.OK
            return job_id
        draft = make_draft()  # First, so that a refused request does not use up its key.
        with refusing_with(HTTPStatus.CONFLICT):
            job_id = key.claim(draft.spec.id)
        if job_id != draft.spec.id:
            self._response.status_code = HTTPStatus.OK
        # Whoever claimed the key may have died since. All submit under its id, and only one is stored.
        return self._producer.start(replace(draft, spec=draft.spec.model_copy(update={"id": job_id})))


Starter = Annotated[_Starter, Depends()]


@router.post("/jobs", status_code=HTTPStatus.CREATED)
def submit(producer: TheProducer, roots: TheRoots, starter: Starter, body: Submission) -> Job:
    """Start a job. Sent again with its `Idempotency-Key`, it returns that job with status 200."""
    return starter.start(body, lambda: roots.draft(producer, body.strategy, body.task, body.options))


@router.post("/jobs/{job}/replay", status_code=HTTPStatus.CREATED)
def replay(
    producer: TheProducer, roots: TheRoots, starter: Starter, job_id: JobId, body: Replaying | None = None
) -> Job:
    """Start a new job that goes on with this one's stopped legs."""
    asked = body or Replaying()
    if not (job := producer.store.jobs.get(job_id)).finished:
        raise HTTPException(HTTPStatus.CONFLICT, f"Job {job.id} is still {job.status}. Wait, or cancel it.")

    def make_draft() -> Draft:
        draft = draft_replay(
            producer, job_id, asked.options, legs=asked.legs, model=asked.model, fresh=asked.fresh
        )
        if asked.model and draft.spec.replay:
            roots.check_models(draft.spec.replay.chain)
        if asked.options.get("judge"):
            roots.check_models(model for judge in draft.spec.judges for model in judge.models)
        return draft

    return starter.start(asked, make_draft)


@router.post("/jobs/{job}/cancel")
def cancel(producer: TheProducer, job_id: JobId) -> Job:
    """Stop its spending and keep its work. A job that has ended stays as it is."""
    if producer.cancel(job_id):
        producer.wait_until_stopped(job_id)
    return producer.store.jobs.get(job_id)


@router.post("/jobs/{job}/approve")
def approve(producer: TheProducer, job_id: JobId, body: Answer | None = None) -> Job:
    """Let it go on from its gate."""
    with refusing_with(HTTPStatus.CONFLICT):
        producer.answer(job_id, approved=True, gate=body.gate if body else None)
    return producer.store.jobs.get(job_id)


@router.post("/jobs/{job}/reject")
def reject(producer: TheProducer, job_id: JobId, body: Answer | None = None) -> Job:
    """Refuse what waits at its gate."""
    with refusing_with(HTTPStatus.CONFLICT):
        producer.answer(job_id, approved=False, gate=body.gate if body else None)
    return producer.store.jobs.get(job_id)
