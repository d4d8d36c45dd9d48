"""The process that runs one search: JSON in, JSON out, and only the standard library."""

import json
import re
import signal
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

_CHARACTERS_AROUND_MATCH = 200


def _search(request: dict[str, Any]) -> dict[str, Any]:
    try:
        pattern = re.compile(request["pattern"], re.IGNORECASE if request["ignore_case"] else 0)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        return {"error": str(error)}
    skipped: list[str] = []
    found = (
        match
        for name in request["names"]
        for match in _matching_lines(pattern, name, _text(name, request["max_bytes"], skipped))
    )
    matches = list(islice(found, request["max_matches"]))
    notes = []
    if next(found, None):
        notes.append(f"Stopped at {len(matches)} matches. Narrow the pattern, path or glob.")
    if skipped:
        notes.append(f"Not searched: {len(skipped)} too large or unreadable, such as {skipped[0]}.")
    return {"matches": matches, "notes": notes}


def _text(name: str, max_bytes: int, skipped: list[str]) -> str:
    try:
        if Path(name).stat().st_size <= max_bytes:
            data = Path(name).read_bytes()
            return "" if b"\0" in data else data.decode("utf-8-sig", "replace")
    except OSError:
        pass
    skipped.append(name)
    return ""


def _matching_lines(pattern: re.Pattern[str], name: str, text: str) -> Iterator[str]:
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    for number, line in enumerate(lines, 1):
        if match := pattern.search(line):
            start = max(0, match.start() - _CHARACTERS_AROUND_MATCH)
            end = match.start() + _CHARACTERS_AROUND_MATCH
            yield f"{name}:{number}:{'…' if start else ''}{line[start:end]}{'…' if line[end:] else ''}"


def _main() -> None:
    request = json.load(sys.stdin)
    signal.alarm(request["seconds"])  # it ends itself, even if the worker has died
    json.dump(_search(request), sys.stdout)


if __name__ == "__main__":
    _main()
