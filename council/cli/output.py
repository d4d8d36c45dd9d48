"""stdout holds the result alone; everything else goes to stderr. Text from elsewhere stays text."""

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from council.producer.producer import Producer

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With whatever a terminal would obey spelt out instead."""
    text = _COLOURS.sub("", text).replace("\r\n", "\n")
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def result(text: str) -> None:
    """Byte for byte, unless it is a terminal that reads it."""
    text = printable(text) if sys.stdout.isatty() else text
    sys.stdout.buffer.write(text.encode(errors="surrogateescape") + (b"" if text.endswith("\n") else b"\n"))
    sys.stdout.buffer.flush()


def report(text: str) -> None:
    """A result that is meant for reading, wherever it goes."""
    result(printable(text))


def as_json(value: object, *, indent: int | None = 2) -> None:
    result(json.dumps(value, indent=indent))


def fail(message: str, exit_code: int) -> int:
    say(f"error: {message}")
    if "--json" in sys.argv:
        as_json({"error": message, "exit_code": exit_code})
    return exit_code


def connect(cwd: Path | None = None) -> "Producer":
    from council.producer.producer import Producer

    return Producer(cwd=cwd or Path.cwd(), notify=say)
