"""Background processes: how they are detached, known to be alive, tied to a parent, and logged."""

import fcntl
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from council.errors import CouncilError

LOG_LIMIT = 1_000_000

DEFAULT_IDLE_SECONDS = 120.0


def private_folder(folder: Path) -> Path:
    """Create a folder that only this user can enter."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.is_symlink() or folder.stat().st_uid != os.getuid():
            raise CouncilError(f"{folder} must be a folder of your own. Remove it and try again.")
        folder.chmod(0o700)
    except OSError as error:
        raise CouncilError(
            f"Cannot create {folder}: {error.strerror}. Set COUNCIL_HOME to a folder you can write to."
        ) from error
    return folder


@contextmanager
def start_lock(folder: Path) -> Iterator[None]:
    """Held to start the folder's process and by that process to leave, so the two never cross."""
    with (folder / "start.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def try_lock(path: Path) -> Iterator[BinaryIO | None]:
    """The locked file, or None if a live process holds it.

    A child that inherits the file keeps the lock until it dies, however it dies, so there is no
    stale process id to mistake for it.
    """
    with path.open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            vacant = True
        except BlockingIOError:
            vacant = False
        yield lock if vacant else None


def detach(
    module: str, arguments: Sequence[str], environ: Mapping[str, str], lock: BinaryIO, log: Path
) -> subprocess.Popen[bytes]:
    """Run one of council's modules beyond the reach of this terminal, its pipes and its repository."""
    # -P and this filter keep a repository's own `workers/` package from standing in for council's.
    search_path = filter(os.path.isabs, environ.get("PYTHONPATH", "").split(os.pathsep))
    trim_log(log)
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            env={**environ, "PYTHONPATH": os.pathsep.join(search_path)},
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie in a long-lived caller
    return process


class Tethered:
    """A server that cannot outlive the process that started it, even one ended by `kill -9`."""

    # The subshell waits for the parent's end of the pipe to close, then kills the process group.
    _SCRIPT = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-'

    def __init__(
        self, command: Sequence[str], environ: Mapping[str, str], log: Path, pass_fds: Sequence[int] = ()
    ) -> None:
        trim_log(log)
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                ["/bin/sh", "-c", self._SCRIPT, "sh", *command],
                env=environ,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=pass_fds,
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def kill(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.process.kill()
        self.process.wait()


def trim_log(log: Path) -> None:
    """Cut a log that has passed its limit down to its end. In place: its writer appends to it."""
    if log.exists() and log.stat().st_size > LOG_LIMIT:
        log.write_bytes(_end_of(log, LOG_LIMIT // 4))


def log_tail(log: Path) -> str:
    lines = _end_of(log, 2000).decode(errors="replace").splitlines()
    return "\n".join([f"The end of {log}:", *lines[-12:]])


def idle_seconds() -> float:
    """How long the embedded Redis and workers stay once nothing uses them."""
    text = os.environ.get("COUNCIL_IDLE_SECONDS", "").strip()
    try:
        if (seconds := float(text or DEFAULT_IDLE_SECONDS)) >= 0:
            return seconds
    except ValueError:
        pass
    raise CouncilError(f"COUNCIL_IDLE_SECONDS is {text!r}. Give a number of seconds, such as 120.")


def _end_of(log: Path, size: int) -> bytes:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - size))
        return file.read(size)
