"""Finding the JSON in a model's reply."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

_OPENINGS = {"{": re.compile(r'\{\s*"'), "[": re.compile(r'\[\s*["\]{]')}
# Each failed try may read to the end of the text, so their number is bounded.
_MOST_TRIES = 1000


def json_values(text: str, opening: Literal["{", "["]) -> Iterator[Any]:
    """The outermost objects or arrays in a text, whatever prose or fences surround them."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_contradiction, strict=False)
    read_to = 0
    starts = (match.start() for match in _OPENINGS[opening].finditer(text) if match.start() >= read_to)
    for start in islice(starts, _MOST_TRIES):
        try:
            value, read_to = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        yield value


def _without_contradiction(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if any(value[key] is not each and value[key] != each for key, each in pairs):
        raise ValueError("a key is given two values")
    return value
