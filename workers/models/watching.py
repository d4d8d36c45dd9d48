"""Watches one request where it meets the socket, below whichever SDK makes it.

Only there can one tell that a request has left, and that a byte has come, keep-alives included.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import httpx2

from workers.models.exchange import RequestProgress

_watched: ContextVar[tuple[RequestProgress, float] | None] = ContextVar("watched", default=None)


@contextmanager
def watching(http: httpx2.AsyncClient, progress: RequestProgress, silence_seconds: float) -> Iterator[None]:
    """What this task sends through `http` is marked as sent, and times out after that much silence.

    An SDK with a client of its own must call `mark_sent`, and keep its own time.
    """
    if _prepare not in http.event_hooks["request"]:
        http.event_hooks["request"].append(_prepare)
    token = _watched.set((progress, silence_seconds))
    try:
        yield
    finally:
        _watched.reset(token)


def mark_sent(**_: object) -> None:
    """The watched request is about to leave. A thread that the task started may call this too."""
    if watched := _watched.get():
        watched[0].sent = True


async def _prepare(request: httpx2.Request) -> None:
    if not (watched := _watched.get()):
        return
    progress, seconds = watched

    async def trace(event: str, details: dict[str, Any]) -> None:
        # A CONNECT only asks a proxy for a tunnel.
        if event.endswith("send_request_body.started") and details["request"].method != b"CONNECT":
            progress.sent = True

    # Not through the SDK's setting: Google's takes one number for every phase, connecting included.
    limits = {"read": seconds, "write": seconds}
    request.extensions["timeout"] = request.extensions.get("timeout", {}) | limits
    request.extensions["trace"] = trace
