"""Errors that a user is meant to read, and the exit codes."""

import difflib
import re
import sys
from collections.abc import Iterable
from enum import IntEnum


class ExitCode(IntEnum):
    """How a command or a job ended. Scripts rely on these numbers."""

    DONE = 0
    BAD_INPUT = 1
    NEEDS_PERSON = 2
    AGENTS_FAILED = 3
    VERIFICATION_FAILED = 4
    REVIEW_FAILED = 5
    CANCELLED = 130


class CouncilError(Exception):
    """Bad input or set-up. The message says what happened, where, and what to try next."""

    def __init__(self, message: str, exit_code: ExitCode = ExitCode.BAD_INPUT) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class ParamError(CouncilError):
    """A strategy's parameter is wrong. Whoever knows that it came from a file or a flag can say so."""

    def __init__(self, name: str, problem: str) -> None:
        """`name` may go on into the value, as in `weights.0`."""
        super().__init__(f"--param {name}: {problem}")
        self.name, self.problem = name, problem


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is not one of `valid`, and which is nearest."""
    names = sorted(set(valid))
    message = f"unknown {kind} {name[:80]!r}."
    if nearest := difflib.get_close_matches(name[:80].lower(), names, n=1):
        return f"{message} Did you mean {nearest[0]!r}?"
    if not names:
        return f"{message} None is defined."
    return f"{message} Choose from {', '.join(map(repr, names[:30]))}."


def near_miss(name: str, valid: Iterable[str]) -> str | None:
    """The one of `valid` that `name` is, but for case, dashes or a slip of the hand."""
    plain = {re.sub("[-_]", "", each.lower()): each for each in valid}
    typed = re.sub("[-_]", "", name[:80].lower())
    swapped = [each for each in plain if sorted(each) == sorted(typed)]
    return next(map(plain.get, [*difflib.get_close_matches(typed, plain, 1, 0.8), *swapped]), None)


def refuse_windows() -> None:
    """Call it before importing anything that needs POSIX, such as `fcntl`."""
    if sys.platform == "win32":
        raise CouncilError("council does not run on Windows itself. Install and run it in WSL 2.")
