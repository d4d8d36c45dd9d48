"""The embedded Redis as a command sees it. `redis_supervisor` is the process that looks after it."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from council.embedded.processes import detach, idle_seconds, log_tail, private_folder, start_lock, try_lock
from council.embedded.programs import find_program
from council.errors import CouncilError
from council.paths import state_dir

START_SECONDS = 60
FULL_DISK_BYTES = 2**20
# What it takes to run this Python and the user's Redis. Neither is given a key.
SUPERVISOR_VARIABLES = ("PATH", "HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE")


def socket_dir() -> Path:
    """The folder of the embedded Redis's socket. Nothing is created here."""
    beside_data = state_dir() / "socket"
    # A socket's path has at most 104 bytes on macOS, and this one must also fit in a URL unquoted.
    if re.fullmatch(r"[A-Za-z0-9_./-]{1,88}", str(beside_data)):
        return beside_data
    # Not TMPDIR: it differs between shells that must find the same Redis.
    digest = hashlib.sha256(os.fsencode(beside_data)).hexdigest()[:16]
    return Path("/tmp").resolve() / f"council-{os.getuid()}-{digest}"


def redis_url() -> str:
    """Where the embedded Redis listens once it runs."""
    return f"unix://{private_folder(socket_dir()) / 'redis.sock'}"


def ensure_redis(progress: Callable[[str], None]) -> str:
    """The URL of this user's embedded Redis, started if need be and ready for commands.

    The calling process stays connected, so Redis cannot leave between this call and its first use.
    """
    folder = private_folder(state_dir() / "redis")
    socket = private_folder(socket_dir()) / "redis.sock"
    supervisor = None
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with start_lock(folder), try_lock(folder / "alive.lock") as lock:
            if lock and supervisor and supervisor.wait() != 0:
                raise _did_not_start(folder)
            if lock:
                supervisor = _start_supervisor(folder, socket, lock, progress)
            info = server_info(folder, socket)
        if info and not info["loading"]:
            return redis_url()
        if info or lock:  # fetching Redis and reading its data take as long as they take
            deadline = time.monotonic() + START_SECONDS
        time.sleep(0.02)
    raise CouncilError(
        f"The embedded Redis has not answered at {socket} for {START_SECONDS} s. "
        f"End the process named in {folder / 'redis.pid'} and try again. {log_tail(folder / 'redis.log')}"
    )


def server_info(folder: Path, socket: Path) -> dict[str, Any] | None:
    """Redis's INFO, or None if the server that owns this data folder does not answer."""
    try:
        info = _connection(socket).info()
        # For a moment after the folder is deleted, its old server may still answer on the socket.
        return info if str(info["process_id"]) == (folder / "redis.pid").read_text().strip() else None
    except (redis.RedisError, OSError):
        return None


def _did_not_start(folder: Path) -> CouncilError:
    if shutil.disk_usage(folder).free < FULL_DISK_BYTES:
        return CouncilError(
            f"The disk that holds {folder} is full, so the embedded Redis cannot run. Your jobs are kept. "
            "Free some space, and `council wait` goes on with the one that was running."
        )
    return CouncilError(f"The embedded Redis did not start. {log_tail(folder / 'redis.log')}")


@functools.cache
def _connection(socket: Path) -> redis.Redis:
    return redis.Redis(unix_socket_path=str(socket), socket_timeout=5, retry=Retry(NoBackoff(), 0))


def _start_supervisor(
    folder: Path, socket: Path, lock: BinaryIO, progress: Callable[[str], None]
) -> subprocess.Popen[bytes]:
    idle = idle_seconds()
    program = find_program(["redis-server", "valkey-server"], "redis-server", progress)
    arguments = [str(part) for part in (program, folder, socket, idle, lock.fileno())]
    environ = {name: os.environ[name] for name in SUPERVISOR_VARIABLES if name in os.environ}
    return detach("council.embedded.redis_supervisor", arguments, environ, lock, folder / "redis.log")
