"""A line for each request that may change something, or fails. Polls and scrapes would drown the rest."""

import logging
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger(__name__)


def logging_requests(app: ASGIApp) -> ASGIApp:
    async def logged(scope: Scope, receive: Receive, send: Send) -> None:
        async def log_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                _log(scope, message)
            await send(message)

        await app(scope, receive, log_and_send)

    return logged


def _log(scope: Scope, response: Message) -> None:
    method, path, status = scope["method"], scope["path"][:300], response["status"]
    if method in ("GET", "HEAD") and status < HTTPStatus.BAD_REQUEST:
        return
    named = scope.get("path_params", {})
    started = Headers(raw=response.get("headers", [])).get("location", "").rpartition("/")[2]
    ids = {"job": started or named.get("job"), "leg": named.get("leg")}
    fields = {"action": "request", "method": method, "path": path, "status": status, **ids}
    log.info("%s %r: %d", method, path, status, extra=fields)
