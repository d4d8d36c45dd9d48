"""Runs git so that neither the environment nor anyone's hooks have a say."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

TIMEOUT_SECONDS = 600

_SETTINGS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
_ENV = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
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
        try:
            import git
        except ImportError as error:  # How GitPython says that there is no git.
            raise GitError("git was not found on PATH; install git 2.32 or newer") from error

        if not os.access(self.folder, os.X_OK):  # GitPython would run in the current directory.
            raise GitError(f"cannot enter {self.folder}")
        running = git.Git(self.folder).execute(
            [*self._clean_environment(), "git", *_SETTINGS, *args],
            as_process=True,
            istream=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C goes to the whole process group, and is ours to answer.
        )
        process = running.proc
        assert process is not None
        try:
            output, errors = process.communicate(stdin, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise GitError(f"git {args[0]} did not finish in {TIMEOUT_SECONDS} s") from error
        finally:
            process.terminate()  # If we were interrupted. On this signal git removes its lock files.
        if status := process.returncode:
            raise GitError(errors.decode(errors="replace").strip()[-1000:] or f"git exited {status}", status)
        return bytes(output)

    def line(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def records(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    def feed(self, *args: str, records: Iterable[str]) -> None:
        """Give records to a command that takes `-z` input, unless there are none."""
        if stdin := b"".join(os.fsencode(record) + b"\0" for record in records):
            self.run(*args, stdin=stdin)

    def _clean_environment(self) -> list[str]:
        """An `env` prefix: GitPython can add variables, but cannot take GIT_DIR and its kin away."""
        kept = ("GIT_EXEC_PATH", "GIT_CONFIG_") if self.user_config else ("GIT_EXEC_PATH",)
        unset = [f"-u{name}" for name in os.environ if name.startswith("GIT_") and not name.startswith(kept)]
        env = {**_ENV, **({} if self.user_config else _NO_USER_CONFIG), **self.env}
        return ["env", *unset, *(f"{name}={value}" for name, value in env.items())]
