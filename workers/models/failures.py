"""Sorts what an SDK raises: whose fault it is, what it cost, and whether to try again."""

import re
from collections.abc import Iterator

import httpx2
from pydantic_ai import exceptions as ai

from council.records.failure import Failure
from council.records.usage import Usage
from workers.models.exchange import RequestFailed
from workers.models.interface import OVERFLOWED

_NEVER_SENT = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
    httpx2.UnsupportedProtocol,
    httpx2.LocalProtocolError,
)
# pydantic-ai knows the hosted providers' wording; these are llama.cpp's, vLLM's and LM Studio's.
_OVERFLOW = re.compile(
    r"exceed\w* (the )?(available )?context|maximum context length|context.length.exceeded", re.I
)
_MEANINGS = {
    401: "the API key was refused; check the key",
    402: "payment is required; the account is out of credit",
    403: "access is forbidden; check that the key may use this model",
    404: "the model was not found; check its name and the endpoint's address",
    429: "the rate limit was reached",
}


def meaning(status: int) -> str:
    return _MEANINGS.get(status, "the provider failed" if status >= 500 else "the request was refused")


def classify(error: Exception) -> RequestFailed:
    causes = list(_causes(error))
    if unsent := next((cause for cause in causes if isinstance(cause, _NEVER_SENT)), None):
        return RequestFailed(Failure.PROVIDER, f"could not connect: {_say(unsent)}", Usage(), transient=True)
    if isinstance(error, ai.ModelHTTPError):
        return _classify_status(error)
    if isinstance(error, ai.UserError):
        return RequestFailed(Failure.PROVIDER, f"the model cannot take this request: {error}", Usage())
    if isinstance(error, ai.ModelContextWindowExceededError):
        return RequestFailed(Failure.AGENT, f"{OVERFLOWED}: {error}")
    if isinstance(error, ai.ModelRequestRejectedError | ai.ContentFilterError):
        return RequestFailed(Failure.PROVIDER, f"the request was refused: {error}")
    # A malformed stream can raise anything at all from inside an SDK.
    return RequestFailed(Failure.PROVIDER, f"the reply broke off: {_say(causes[-1])}", transient=True)


def _classify_status(error: ai.ModelHTTPError) -> RequestFailed:
    status = error.status_code
    # An error inside a stream comes after the provider accepted the request, and may be billed.
    usage = None if error.in_stream else Usage()
    detail = f"(HTTP {status}): {_provider_message(error.body)}"
    if isinstance(error, ai.ModelContextWindowExceededError) or (status != 429 and _OVERFLOW.search(detail)):
        return RequestFailed(Failure.AGENT, f"{OVERFLOWED} {detail}", usage)
    if status == 429 and isinstance(error, ai.ModelQuotaExceededError):
        return RequestFailed(Failure.PROVIDER, f"the account's quota is used up {detail}", usage)
    if status == 404 or isinstance(error, ai.ModelNotFoundError):
        return RequestFailed(Failure.UNKNOWN_MODEL, f"{meaning(404)} {detail}", usage)
    wait = f"; retry after {error.retry_after:g} s" if error.retry_after else ""
    return RequestFailed(
        Failure.PROVIDER,
        f"{meaning(status)}{wait} {detail}",
        usage,
        transient=status in (408, 429) or status >= 500,
        rate_limited=status == 429,
        retry_after=error.retry_after,
    )


def _provider_message(body: object) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return str(body)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _say(error: BaseException) -> str:
    return str(error) or type(error).__name__
