"""Sends one request to the provider with the real key, and passes the reply on without it."""

import asyncio
import json
import re
import ssl
from collections.abc import AsyncIterator
from functools import cache

import httpx2

from council.config.harnesses.schema import Api
from council.config.providers import Connection
from council.records.failure import Failure
from council.records.usage import Usage
from workers.harnesses.proxy.replies import Reading, message_in
from workers.harnesses.proxy.requests import Body
from workers.harnesses.proxy.server import Call
from workers.models.endpoint import CONNECT_SECONDS
from workers.models.exchange import SHORTEST_KEY, RequestFailed
from workers.models.failures import classify, meaning
from workers.models.protocols import ADDRESSES

ROUTES: dict[Api, str] = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}
_PASSED_ON = ("anthropic-version", "anthropic-beta", "openai-beta", "user-agent")
_AGENTS_OWN_FAULT = (400, 413, 422)
_OVERFLOW = re.compile(r"context.(length|window|size)|prompt is too long", re.IGNORECASE)


class Rejected(RequestFailed):
    """The provider would not take this request, though it may take the agent's next."""

    status: int
    body: bytes


@cache
def certificates() -> ssl.SSLContext:
    """Blocks the first time."""
    return httpx2.create_ssl_context()


class Upstream:
    def __init__(self, reach: Connection, keys: frozenset[str], silence_seconds: float) -> None:
        base = (reach.base_url or ADDRESSES[reach.kind]).rstrip("/")
        self._base = f"{base}/v1" if reach.kind == "anthropic" else base
        key = reach.key.get_secret_value() if reach.key else "none"
        self._login = {"x-api-key": key} if reach.kind == "anthropic" else {"authorization": f"Bearer {key}"}
        self._keys = [each.encode() for each in keys if len(each) >= SHORTEST_KEY]
        self._silence_seconds = silence_seconds
        timeout = httpx2.Timeout(silence_seconds, connect=CONNECT_SECONDS)
        self._http = httpx2.AsyncClient(timeout=timeout, verify=certificates())

    async def close(self) -> None:
        await self._http.aclose()

    async def relay(self, api: Api, body: Body, call: Call, reading: Reading) -> None:
        """Raises `RequestFailed`. The caller ends the reply, once it has been charged."""
        headers = {"anthropic-version": "2023-06-01"} if api == "messages" else {}
        headers |= {
            name: value for name in _PASSED_ON if (value := call.headers.get(name, "")).isascii() and value
        }
        headers |= {"content-type": "application/json", **self._login}
        content = await asyncio.to_thread(json.dumps, body)
        try:
            async with self._http.stream(
                "POST", self._base + ROUTES[api], content=content, headers=headers
            ) as response:
                if not response.is_success:
                    raise _failure(response, self._masked(await response.aread()))
                await self._pass_on(response, call, reading)
        except httpx2.ReadTimeout:
            message = f"the model was silent for {self._silence_seconds:g} s"
            raise RequestFailed(Failure.TIMEOUT, message) from None
        except httpx2.HTTPError as error:
            raise classify(error) from None
        if reading.error or not reading.finished:
            message = f"the reply broke off: {reading.error or 'it ended early'}"
            raise RequestFailed(Failure.PROVIDER, message, reading.usage, transient=True)

    async def _pass_on(self, response: httpx2.Response, call: Call, reading: Reading) -> None:
        if "text/event-stream" not in response.headers.get("content-type", ""):
            reading.take(whole := self._masked(await response.aread()))
            if reading.finished and not reading.error:
                call.start(200, "application/json")
                call.write(whole)
            return
        call.start(200, "text/event-stream")
        async for line in _lines(response):
            call.write(line := self._masked(line))
            if line.startswith(b"data:"):
                reading.take(line[len(b"data:") :])

    def _masked(self, data: bytes) -> bytes:
        for key in self._keys:
            data = data.replace(key, b"***")
        return data


async def _lines(response: httpx2.Response) -> AsyncIterator[bytes]:
    """Whole lines, so that no key is split between two. `aiter_lines` also splits at U+2028."""
    rest = b""
    async for chunk in response.aiter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield line + b"\n"
    yield rest


def _failure(response: httpx2.Response, body: bytes) -> RequestFailed:
    status, said = response.status_code, body.decode(errors="replace")
    try:
        said = message_in(json.loads(said))
    except ValueError:
        said = said[:200]
    message = f"{meaning(status)} (HTTP {status}): {said}"
    if status in _AGENTS_OWN_FAULT and b"model_not_found" not in body:
        rejected = Rejected(Failure.AGENT if _OVERFLOW.search(said) else Failure.PROVIDER, message, Usage())
        rejected.status, rejected.body = status, body
        return rejected
    wait = response.headers.get("retry-after", "")
    return RequestFailed(
        Failure.UNKNOWN_MODEL if status in (400, 404) else Failure.PROVIDER,
        message,
        Usage(),
        transient=(status in (408, 429) or status >= 500) and b"insufficient_quota" not in body,
        rate_limited=status == 429,
        retry_after=float(wait) if wait.replace(".", "", 1).isdecimal() else None,
    )
