"""What a route can ask for."""

from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, Path, Request

from council.producer.producer import Producer
from council.service.refusals import refusing_with
from council.service.roots import Roots


async def _producer(request: Request) -> Producer:
    producer: Producer = request.app.state.producer
    return producer


async def _roots(request: Request) -> Roots:
    roots: Roots = request.app.state.roots
    return roots


TheProducer = Annotated[Producer, Depends(_producer)]
TheRoots = Annotated[Roots, Depends(_roots)]


def _job_id(producer: TheProducer, job: Annotated[str, Path(description="An id or unique prefix.")]) -> str:
    with refusing_with(HTTPStatus.NOT_FOUND):
        return producer.resolve(job)


JobId = Annotated[str, Depends(_job_id)]
