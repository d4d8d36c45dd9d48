"""Runs git so that neither the environment nor anyone's hooks have a say."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

TIMEOUT_SECONDS = 600

_SETTINGS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# Some of git's messages are read, so they must be in English.
_ENV = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LANGUAGE": "C", "LC_ALL": "C"}
_NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class GitError(Exception):
    """A git command failed."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Git:
    """Runs git commands in one folder."""

    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    user_config: bool = False
    """Only for the user's own repository, where their ignore rules and identity count."""

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        with self._start(args) as process:
            try:
                output, errors = process.communicate(stdin, timeout=TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired as error:
                raise GitError(f"git {args[0]} did not finish in {TIMEOUT_SECONDS} s") from error
            finally:
                process.terminate()  # If we were interrupted. On this signal git removes its lock files.
        if status := process.returncode:
            raise GitError(errors.decode(errors="replace").strip()[-1000:] or f"git exited {status}", status)
        return output

    def line(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def records(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    def feed(self, *args: str, records: Iterable[str]) -> None:
        """Give records to a command that takes `-z` input, unless there are none."""
        if stdin := b"".join(os.fsencode(record) + b"\0" for record in records):
            self.run(*args, stdin=stdin)

    def _start(self, args: Iterable[str]) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                ["git", *_SETTINGS, *args],
                cwd=self.folder,
                env=self._clean_environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C goes to the whole process group, and is ours to answer.
            )
        except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
            if error.filename == "git":
                raise GitError("git was not found on PATH; install git 2.32 or newer") from error
            raise GitError(f"cannot enter {self.folder}") from error

    def _clean_environment(self) -> dict[str, str]:
        """Ours, less GIT_DIR and its kin."""
        kept = ("GIT_EXEC_PATH", "GIT_CONFIG_") if self.user_config else ("GIT_EXEC_PATH",)
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(kept)
        }
        return {**inherited, **_ENV, **({} if self.user_config else _NO_USER_CONFIG), **self.env}
