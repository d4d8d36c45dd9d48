"""Sends one request to the provider with the real key, and passes the reply on without it."""

import asyncio
import json
import re
import ssl
from collections.abc import AsyncIterator
from functools import cache

import httpx2
from pydantic_ai import exceptions as ai

from council.config.connections import ProviderAccess
from council.config.harnesses import Api
from council.masking import mask_values
from council.records.failure import Failure
from workers.harnesses.proxy.replies import ReplyReader
from workers.harnesses.proxy.requests import Body
from workers.harnesses.proxy.server import HttpCall
from workers.models.exchange import RequestFailed
from workers.models.failures.classification import broken_off, classify
from workers.models.protocols import ADDRESSES, ANTHROPIC_VERSION, CONNECT_SECONDS
from workers.models.watching import watching

ROUTES: dict[Api, str] = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}
_PASSED_ON = ("anthropic-version", "anthropic-beta", "openai-beta", "user-agent")
_AGENTS_OWN_FAULT = (400, 413, 422)
_LAST_EVENTS = {
    "chat": b"data: [DONE]\n\n",
    "messages": b'event: message_stop\ndata: {"type":"message_stop"}\n\n',
}
_STATUS_OF_WORD = {"overloaded": 529, "rate_limit": 429}


class Rejected(RequestFailed):
    """The provider would not take this request, though it may take the agent's next."""

    body: bytes


@cache
def certificates() -> ssl.SSLContext:
    """The TLS context that all proxies share. The first call blocks."""
    return httpx2.create_ssl_context()


class Upstream:
    """The proxy's connection to the real provider."""

    def __init__(self, reach: ProviderAccess, keys: frozenset[str], silence_seconds: float) -> None:
        base = (reach.base_url or ADDRESSES[reach.kind]).rstrip("/")
        self._base = f"{base}/v1" if reach.kind == "anthropic" else base
        self._login = reach.login_header
        self._keys = keys
        self._silence_seconds = silence_seconds
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        self._http = httpx2.AsyncClient(timeout=timeout, verify=certificates())

    async def close(self) -> None:
        await self._http.aclose()

    async def relay(self, api: Api, body: Body, call: HttpCall, reading: ReplyReader) -> None:
        """Send a request and pass its reply on, or raise `RequestFailed`. The caller ends the reply."""
        headers = {"anthropic-version": ANTHROPIC_VERSION} if api == "messages" else {}
        headers |= {
            name: value for name in _PASSED_ON if (value := call.headers.get(name, "")).isascii() and value
        }
        headers |= {"content-type": "application/json", **self._login}
        content = await asyncio.to_thread(json.dumps, body)
        url = self._base + ROUTES[api]
        try:
            with watching(self._http, reading.progress, self._silence_seconds):
                async with self._http.stream("POST", url, content=content, headers=headers) as response:
                    await self._pass_on(api, response, call, reading)
        except httpx2.HTTPError as error:
            raise self._classify(error, reading) from None
        if reading.error:
            raise self._classify(_error_in_reply(reading.error), reading)
        if reading.is_broken_off:
            raise broken_off(f"its finish reason was {reading.finish_reason}", reading.usage)
        if not reading.finish_reason:
            raise broken_off("the stream ended early")

    async def _pass_on(
        self, api: Api, response: httpx2.Response, call: HttpCall, reading: ReplyReader
    ) -> None:
        if not response.is_success:
            raise self._refusal(response, self._masked(await response.aread()), reading)
        if "text/event-stream" in response.headers.get("content-type", ""):
            return await self._pass_on_stream(api, response, call, reading)
        reading.take(whole := self._masked(await response.aread()))
        if reading.finish_reason and not (reading.error or reading.is_broken_off):
            call.start(200, "application/json")
            call.write(whole)
        return None

    async def _pass_on_stream(
        self, api: Api, response: httpx2.Response, call: HttpCall, reading: ReplyReader
    ) -> None:
        call.start(200, "text/event-stream")
        missing = _LAST_EVENTS.get(api, b"")
        try:
            async for line in _lines(response):
                line = self._masked(line)
                if line.startswith(b"data:"):
                    reading.take(line[len(b"data:") :])
                    missing = b"" if _is_last_event(line) else missing
                # Many agents take any finish reason for a normal end. None does so with a cut connection.
                if reading.error or not reading.is_broken_off:
                    call.write(line)
        except httpx2.TransportError:
            if not (reading.finish_reason or reading.error):
                raise
            if not (reading.error or reading.is_broken_off):
                call.write(b"\n" + missing)

    def _refusal(self, response: httpx2.Response, body: bytes, reading: ReplyReader) -> RequestFailed:
        failed = self._classify(_error_of_status(response, body), reading)
        if response.status_code not in _AGENTS_OWN_FAULT or failed.failure is Failure.UNKNOWN_MODEL:
            return failed
        rejected = Rejected(failed.failure, failed.message, failed.usage, response.status_code)
        rejected.body = body
        return rejected

    def _classify(self, error: Exception, reading: ReplyReader) -> RequestFailed:
        return classify(error, reading.progress, self._silence_seconds, began=reading.began)

    def _masked(self, data: bytes) -> bytes:
        return mask_values(data.decode("latin-1"), self._keys).encode("latin-1")  # Keys are ASCII.


async def _lines(response: httpx2.Response) -> AsyncIterator[bytes]:
    """Whole lines, so that no key is split between two. `aiter_lines` also splits at U+2028."""
    rest = b""
    async for chunk in response.aiter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield line + b"\n"
    yield rest


def _is_last_event(line: bytes) -> bool:
    return re.match(rb'data:\s*(\[DONE\]|\{\s*"type":\s*"message_stop")', line) is not None


def _error_of_status(response: httpx2.Response, body: bytes) -> ai.ModelHTTPError:
    """An HTTP error as pydantic-ai would raise it, so that it is classified as the built-in loop's are."""
    try:
        said = json.loads(body)
    except ValueError:
        said = body.decode(errors="replace")[:200]
    category: type[ai.ModelQuotaExceededError | ai.ModelNotFoundError] | None = None
    if b"insufficient_quota" in body:
        category = ai.ModelQuotaExceededError
    elif b"model_not_found" in body:
        category = ai.ModelNotFoundError
    return ai.ModelHTTPError.for_category(
        category, status_code=response.status_code, model_name="", body=said, headers=response.headers
    )


def _error_in_reply(error: object) -> ai.ModelAPIError:
    """An error that came with a 200. Its code or its type may still say which status it stands for."""
    fields = error if isinstance(error, dict) else {}
    code, kind = str(fields.get("code")), f"{fields.get('type')} {fields.get('code')}"
    named = next((status for word, status in _STATUS_OF_WORD.items() if word in kind), None)
    if status := int(code) if re.fullmatch(r"[45]\d\d", code) else named:
        return ai.ModelHTTPError(status, "", error, in_stream=True)
    return ai.ModelAPIError("", "", body=error, in_stream=True)
