"""A job's events as a server-sent stream. Between polls a stream holds no thread."""

import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import anyio
from fastapi import APIRouter, Header
from fastapi.concurrency import run_in_threadpool
from sse_starlette import EventSourceResponse, ServerSentEvent

from council.errors import CouncilError
from council.producer.producer import Producer
from council.records.job import JobSpec
from council.records.result import Event
from council.service.api.dependencies import JobId, TheProducer
from council.store.connection import StoreUnavailable

router = APIRouter()
_POLL_SECONDS = 0.25
_TEND_SECONDS = 2


@router.get("/jobs/{job}/events", response_class=EventSourceResponse, status_code=200)
def stream_events(
    producer: TheProducer,
    job_id: JobId,
    last_event_id: Annotated[str, Header(pattern=r"^([0-9]{1,18}(-[0-9]{1,18})?)?$")] = "",
) -> EventSourceResponse:
    """Stream a job's events.

    From the start or `Last-Event-ID`, until the job ends. An id begins with its time in ms.
    """
    return EventSourceResponse(_stream(producer, producer.store.jobs.spec(job_id), last_event_id or "0"))


async def _stream(producer: Producer, spec: JobSpec, after: str) -> AsyncIterator[ServerSentEvent]:
    tended = time.monotonic()
    while (events := await run_in_threadpool(_poll, producer, spec.id, after)) is not None:
        for event in events:
            after = event.id
            yield ServerSentEvent(event.model_dump_json(), id=event.id, sep="\n")
        if events:
            continue
        await anyio.sleep(_POLL_SECONDS)
        if (now := time.monotonic()) - tended > _TEND_SECONDS:
            tended = now
            with suppress(CouncilError):
                await run_in_threadpool(_tend, producer, spec)


def _poll(producer: Producer, job_id: str, after: str) -> list[Event] | None:
    """The events since `after`, or None once no more can come."""
    jobs = producer.store.jobs
    try:
        is_over = jobs.is_over(job_id)  # Read first, so that no event can slip in between.
        return jobs.events(job_id, after, wait=False) or (None if is_over else [])
    except StoreUnavailable:
        producer.revive_redis()
        return []


def _tend(producer: Producer, spec: JobSpec) -> None:
    """Tend the job as any follower does, so that it outlives its embedded worker. At a gate it needs none."""
    if not producer.is_at_rest(spec.id):
        producer.tend(spec)
