"""Sorts what an SDK raises: whose fault it is, what it cost, and whether to try again."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import httpx2
from pydantic_ai import exceptions as ai

from council.records.failure import Failure
from council.records.usage import Usage
from workers.models.exchange import RequestFailed, RequestProgress

# pydantic-ai knows the hosted providers' wording, but not that of local servers, nor in the proxy's requests.
_OVERFLOW = re.compile(
    r"exceed\w* (the )?(available )?context|maximum context length|context.length.exceeded|prompt is too long"
    r"|(greater|longer) than the (model's )?context|context (length|window|size) (of only|has been exceeded)",
    re.IGNORECASE,
)
_SERVER_LACKS_TOOLS = "tools param requires"
"""llama.cpp says this with a 500, though no retry will change it."""
_MEANINGS = {
    401: "the API key was refused; check the key",
    402: "payment is required; the account is out of credit",
    403: "access is forbidden; check that the key may use this model",
    404: "the model was not found; check its name and the endpoint's address",
    429: "the rate limit was reached",
    529: "the provider is overloaded",
}

_UNITS = {"ms": 0.001, "millisecond": 0.001, "s": 1, "sec": 1, "second": 1}
_UNITS |= {"m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_AMOUNT = rf"(\d+(?:\.\d+)?) ?({'|'.join(_UNITS)})s?(?![a-z])"
# A sentence, or Gemini's RetryInfo where it comes through a gateway or its Chat Completions address.
_IN_WORDS = re.compile(rf"(?:(?:try again|retry) (?:in|after) |retrydelay\W+)((?:{_AMOUNT} ?)+)")

# The first that matches. A server that wants Responses also says that it does not support tools.
_CURES = {
    r"v1/responses|responses (api|endpoint)|OpenAIResponsesModel|tools with reasoning": '`api = "responses"`',
    (
        r"not support (tool|function)|(tools?|(tool|function)[ _](use|call\w*)) (is |are )?(not |un)supported"
        r"|no endpoints found that support tool|enable-auto-tool-choice|tools param requires"
    ): "`tools = false`",
    (
        r"not (a )?multimodal|(not|found that) support (image|vision)|image\w* (input )?is (not|only) sup"
    ): "`vision = false`",
    r"max_(completion_|output_|new_)?tokens.*\d{4}": "a lower `max_output`",
}


def meaning(status: int) -> str:
    return _MEANINGS.get(status, "the provider failed" if status >= 500 else "the request was refused")


def classify(
    error: Exception, progress: RequestProgress, silence_seconds: float, *, began: bool
) -> RequestFailed:
    """Turn an SDK's error into a `RequestFailed`. `began` says that some of the reply came first."""
    if is_lost_connection(error):
        return _lost_connection(error, progress, silence_seconds)
    if isinstance(error, ai.ModelAPIError):
        status = error.status_code if isinstance(error, ai.ModelHTTPError) else None
        usage = _cost(error, progress, began)
        return replace(_stated(error, status), status=status, usage=usage, retry_after=retry_after(error))
    if not progress.sent or isinstance(error, ai.UserError):
        return RequestFailed(Failure.PROVIDER, f"the request could not be made: {_say(error)}", Usage())
    # A malformed stream can raise anything at all from inside an SDK.
    return broken_off(_say(list(_causes(error))[-1]))


def broken_off(how: str, usage: Usage | None = None) -> RequestFailed:
    return RequestFailed(Failure.PROVIDER, f"the reply broke off: {how}", usage, transient=True)


def is_lost_connection(error: Exception) -> bool:
    """Whether the connection failed, dropped or fell silent, with no word from the provider."""
    kinds = (httpx2.TransportError, ai.ModelConnectionError)
    return not isinstance(error, ai.ModelHTTPError) and any(
        isinstance(each, kinds) for each in _causes(error)
    )


def provider_words(body: object) -> str:
    """The message in an error's body, and that of the server behind it if it comes from OpenRouter."""
    if isinstance(body, list) and body:
        return provider_words(body[0])
    if not isinstance(body, dict):
        return str(body)
    said = body.get("error") or body.get("message") or body.get("detail")
    words = provider_words(said) if said else str(body)
    if isinstance(metadata := body.get("metadata"), dict) and (raw := metadata.get("raw")):
        with suppress(ValueError, TypeError):
            raw = json.loads(raw)
        return f"{words}: {provider_words(raw)}"
    return words


def retry_after(error: ai.ModelAPIError) -> float | None:
    if error.retry_after is not None:  # The library reads the standard forms.
        return error.retry_after
    headers = error.headers if isinstance(error, ai.ModelHTTPError) else None
    if re.fullmatch(r"\d+\.\d+", seconds := (headers or {}).get("retry-after", "")):
        return float(seconds)
    if said := _IN_WORDS.search(f"{error.body} {error.message}".lower()):
        return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, said[1]))
    return None


def with_cure(failed: RequestFailed) -> RequestFailed:
    """Name the setting that would cure the failure, before the provider's words, which may be clipped."""
    cure = next((cure for words, cure in _CURES.items() if re.search(words, failed.message, re.I)), None)
    if failed.overflowed:
        cure = "`context` to what the model takes"
    if cure is None or failed.transient or "`[models." in failed.message:  # It may name its own.
        return failed
    ours, colon, theirs = failed.message.partition(": ")
    return replace(failed, message=f'{ours}; set {cure} under `[models."NAME"]`{colon}{theirs}')


def _lost_connection(error: Exception, progress: RequestProgress, silence_seconds: float) -> RequestFailed:
    causes = list(_causes(error))
    how = _say(next((each for each in causes if isinstance(each, httpx2.TransportError)), causes[-1]))
    if not progress.sent or (
        isinstance(error, ai.ModelConnectionError) and error.phase in ("pool", "connect")
    ):
        return RequestFailed(Failure.PROVIDER, f"could not connect: {how}", Usage(), transient=True)
    if any(isinstance(each, httpx2.TimeoutException | ai.ModelTimeoutError) for each in causes):
        message = (
            f"the model was silent for {silence_seconds:g} s; if it needs longer, raise `silence_seconds`"
        )
        return RequestFailed(Failure.TIMEOUT, message, transient=True)
    return broken_off(how)


def _cost(error: ai.ModelAPIError, progress: RequestProgress, began: bool) -> Usage | None:
    if not progress.sent:
        return Usage()
    if isinstance(error, ai.ModelHTTPError):
        # A gateway that has already sent its 200 can only turn a request away inside the stream.
        turned_away = not began and (error.status_code < 500 or error.status_code in (503, 529))
        if turned_away or not error.in_stream:
            return Usage()
    return progress.so_far if error.in_stream else None


def _stated(error: ai.ModelAPIError, status: int | None) -> RequestFailed:
    words = provider_words(error.body or error.message)
    detail = f" (HTTP {status}): {words}" if status else f": {words}"
    if isinstance(error, ai.ModelContextWindowExceededError) or (status != 429 and _OVERFLOW.search(words)):
        return RequestFailed(
            Failure.AGENT, f"the conversation overflowed the model's context{detail}", overflowed=True
        )
    if status != 402 and isinstance(error, ai.ModelQuotaExceededError):
        return RequestFailed(Failure.PROVIDER, f"the account's quota is used up{detail}")
    if status == 404 or isinstance(error, ai.ModelNotFoundError):
        return RequestFailed(Failure.UNKNOWN_MODEL, meaning(404) + detail)
    if status is None:
        refused = RequestFailed(Failure.PROVIDER, f"the request was refused{detail}")
        return refused if isinstance(error, ai.ModelRequestRejectedError) else broken_off(words)
    wait = f"; retry after {seconds:g} s" if (seconds := retry_after(error)) else ""
    return RequestFailed(
        Failure.PROVIDER,
        meaning(status) + wait + detail,
        transient=(status in (408, 429) or status >= 500) and _SERVER_LACKS_TOOLS not in words,
        rate_limited=status == 429,
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _say(error: BaseException) -> str:
    return str(error) or type(error).__name__
