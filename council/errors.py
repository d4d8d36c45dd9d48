"""The error a user is meant to read, and the exit codes."""

from enum import IntEnum


class ExitCode(IntEnum):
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
