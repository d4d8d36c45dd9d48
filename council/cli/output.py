"""stdout holds the result alone; everything else goes to stderr. Text from elsewhere stays text."""

import atexit
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from council.text import printable

if TYPE_CHECKING:
    from council.producer.producer import Producer


def say(text: str) -> None:
    """Print a line on stderr."""
    with _unless_closed(2):
        print(printable(text), file=sys.stderr, flush=True)


def result(text: str) -> None:
    """Print on stdout: byte for byte, unless it is a terminal that reads it."""
    text = printable(text) if sys.stdout.isatty() else text
    with _unless_closed(1):
        _write_line(text)


def report(text: str) -> None:
    """A result that is meant for reading, wherever it goes."""
    result(printable(text))


def as_json(value: object) -> None:
    result(json.dumps(value, indent=2))


def json_lines(values: Iterable[object]) -> None:
    """One a line, for as long as anyone reads them."""
    with _unless_closed(1):
        for value in values:
            _write_line(json.dumps(value))


def _write_line(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="surrogateescape") + (b"" if text.endswith("\n") else b"\n"))
    sys.stdout.buffer.flush()


@contextmanager
def _unless_closed(descriptor: int) -> Iterator[None]:
    """Ignore a closed pipe, so that a reader such as `head` changes neither the work nor the exit code."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def fail(message: str, exit_code: int) -> int:
    say(f"error: {message}")
    if "--json" in sys.argv:
        as_json({"error": message, "exit_code": exit_code})
    return exit_code


def connect(cwd: Path | None = None) -> "Producer":
    from council.producer.producer import Producer

    producer = Producer(cwd=cwd or Path.cwd(), notify=say)
    atexit.register(producer.abandon_chunks)
    return producer
