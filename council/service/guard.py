"""What every request passes before a route sees it: host, origin, token and size."""

import hmac
import re
from collections.abc import Collection
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from council.service.refusals import refusal

# The longest task fits even with every character escaped.
MAX_BODY_BYTES = 4 * 1024 * 1024
# A submission may also carry as many attachments as a job holds, in base64.
MAX_SUBMISSION_BYTES = MAX_BODY_BYTES + 32 * 1024 * 1024
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_HOLDS_NO_DATA = re.compile(r"/|/static/.*|/healthz|/readyz")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def host_name(authority: str) -> str | None:
    """The name in `NAME[:PORT]`, or None if that is not what it is."""
    found = re.fullmatch(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?", authority.lower())
    return found[1] if found else None


class Guard:
    """Wraps the whole app, so that a new route is closed, and a crash still gets the headers."""

    def __init__(self, app: ASGIApp, token: str, bound_to: str, allowed_hosts: Collection[str]) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {*_LOOPBACK, bound_to.lower(), *map(host_name, allowed_hosts)}
        self._proxied = {f"{scheme}://{host}" for host in allowed_hosts for scheme in ("http", "https")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        if refused := self._check_site(headers) or self._check_token(scope["path"], headers):
            return await refused(scope, receive, send_with_headers)
        limit = MAX_SUBMISSION_BYTES if scope["path"] == "/api/jobs" else MAX_BODY_BYTES
        try:
            body = await _limited_body(Request(scope, receive), limit)
        except ClientDisconnect:
            return None
        if body is None:
            message = f"The body is over the limit of {limit // 2**20} MiB."
            return await refusal(413, message)(scope, receive, send_with_headers)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, receive_again, send_with_headers)

    def _check_site(self, headers: Headers) -> Response | None:
        """Refuse a foreign Host or Origin. Another site can point its name here, or post from a browser."""
        host = headers.get("host", "").lower()
        if host_name(host) not in self._hosts:
            message = "This server does not answer to that Host. To add a name, start it with --allow-host."
            return refusal(HTTPStatus.MISDIRECTED_REQUEST, message)
        own = {f"http://{host}", f"https://{host}", *self._proxied}
        if any(origin.lower() not in own for origin in headers.getlist("origin")):
            return refusal(HTTPStatus.FORBIDDEN, "Requests from another Origin are refused.")
        return None

    def _check_token(self, path: str, headers: Headers) -> Response | None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_right = scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._token)
        if is_right or _HOLDS_NO_DATA.fullmatch(path):
            return None
        message = "Send the server's token as `Authorization: Bearer TOKEN`."
        return refusal(HTTPStatus.UNAUTHORIZED, message, {"WWW-Authenticate": "Bearer"})


async def _limited_body(request: Request, limit: int) -> bytes | None:
    """The body, or None if over the limit. It is counted as it arrives, as a chunked one has no length."""
    if int(request.headers.get("content-length", 0)) > limit:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)
