"""Every failure as `{"error": ...}`, with the status that says whose fault it is."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from council.errors import CouncilError
from council.service.roots import Forbidden
from council.store.connection import StoreUnavailable


class Problem(BaseModel):
    """The body of every error response."""

    error: str


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    # ASCII, since a message may quote a lone surrogate from the request.
    return Response(json.dumps({"error": message}), status, headers, media_type="application/json")


@contextmanager
def refusing_with(status: HTTPStatus) -> Iterator[None]:
    """Give a step's `CouncilError` this status, where it means more than a bad request."""
    try:
        yield
    except StoreUnavailable:
        raise
    except CouncilError as error:
        raise HTTPException(status, str(error)) from None


def explain_failures(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, CouncilError, Exception):
        app.add_exception_handler(kind, _explain)


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))[:200]
            hint = " Send a JSON object, as application/json." if first["loc"] == ("body",) else ""
            return refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"{field}: {first['msg']}.{hint}")
        case StoreUnavailable():
            with suppress(CouncilError):
                request.app.state.producer.revive_redis()
            return refusal(HTTPStatus.SERVICE_UNAVAILABLE, str(error), {"Retry-After": "1"})
        case Forbidden():
            return refusal(HTTPStatus.FORBIDDEN, str(error))
        case CouncilError():
            return refusal(HTTPStatus.BAD_REQUEST, str(error))
    return refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "The server failed. Its log says where.")
