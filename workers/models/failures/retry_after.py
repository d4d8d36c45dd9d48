"""How long a provider asks its client to wait, wherever it says so."""

import re

from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError

_UNITS = {"ms": 0.001, "millisecond": 0.001, "s": 1, "sec": 1, "second": 1}
_UNITS |= {"m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_AMOUNT = rf"(\d+(?:\.\d+)?) ?({'|'.join(_UNITS)})s?(?![a-z])"
# A sentence, or Gemini's RetryInfo where it comes through a gateway or its Chat Completions address.
_IN_WORDS = re.compile(rf"(?:(?:try again|retry) (?:in|after) |retrydelay\W+)((?:{_AMOUNT} ?)+)")


def retry_after(error: ModelAPIError) -> float | None:
    if error.retry_after is not None:  # The library reads the standard forms.
        return error.retry_after
    headers = error.headers if isinstance(error, ModelHTTPError) else None
    if re.fullmatch(r"\d+\.\d+", seconds := (headers or {}).get("retry-after", "")):
        return float(seconds)
    if said := _IN_WORDS.search(f"{error.body} {error.message}".lower()):
        return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, said[1]))
    return None
