"""Starting a pool's worker, and letting it leave without stranding a job."""

import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from council.config.schema import Settings
from council.embedded.pools import WORKER_SETTINGS, with_toolchain
from council.embedded.processes import (
    detach,
    idle_seconds,
    log_tail,
    private_folder,
    start_lock,
    trim_log,
    try_lock,
)
from council.errors import CouncilError
from council.paths import config_dir, state_dir

MAX_CRASHES = 3
KEEP_LOGS_SECONDS = 7 * 24 * 3600
LOCK_VARIABLE = "COUNCIL_WORKER_LOCK"
"""The descriptor of the lock that marks a worker as alive. `subprocess` passes it to no child."""

_started: defaultdict[Path, list[subprocess.Popen[bytes]]] = defaultdict(list)


def ensure_worker(pool: str, redis_url: str, settings: Settings, toolchain: Mapping[str, str] = {}) -> bool:
    """Start the pool's worker, unless it is alive or starting. It has this environment, with that toolchain.

    Call it after storing a job, and again while waiting. It does not wait for the worker.
    True if it started one.
    """
    folder = private_folder(state_dir() / "workers")
    log = log_of(pool)
    with start_lock(folder), try_lock(folder / f"{pool}.alive") as lock:
        if lock is None:
            trim_log(log)
            return False
        if _keeps_crashing(_started[log]):
            del _started[log]
            raise CouncilError(f"The worker stopped with an error {MAX_CRASHES} times. {log_tail(log)}")
        idle_seconds()  # a bad value is reported here, not in the worker's log
        _forget_old_pools(folder)
        environ = with_toolchain(os.environ, toolchain)
        environ |= {"COUNCIL_REDIS_URL": redis_url, LOCK_VARIABLE: str(lock.fileno())}
        if environ.get("COUNCIL_HOME", "").strip():
            environ["COUNCIL_HOME"] = str(config_dir())  # absolute, for the worker starts elsewhere
        # The worker starts outside the repository, so it is told what the submitter's settings came to.
        told = settings.model_dump_json(include={"endpoints", *WORKER_SETTINGS})
        _started[log].append(detach("workers", ["--pool", pool, "--settings", told], environ, lock, log))
        return True


def is_alive(pool: str) -> bool:
    """Whether its worker runs or is starting."""
    folder = private_folder(state_dir() / "workers")
    with start_lock(folder), try_lock(folder / f"{pool}.alive") as lock:
        return lock is None


def log_of(pool: str) -> Path:
    return state_dir() / "workers" / f"{pool}.log"


def retire(pool: str, is_idle: Callable[[], bool]) -> bool:
    """Called by a worker: True if it must now take no more work, and exit.

    A job stored before `ensure_worker` is either seen by `is_idle` or gets a new worker.
    """
    lock = os.environ.get(LOCK_VARIABLE)
    if lock is None:  # started by hand
        return is_idle()
    alive = state_dir() / "workers" / f"{pool}.alive"

    def is_current() -> bool:
        """False once it has retired, or the state folder is gone, which may happen at any moment."""
        with suppress(FileNotFoundError):
            return os.path.samestat(os.fstat(int(lock)), alive.stat())
        return False

    if not is_current():
        return True
    with suppress(FileNotFoundError), start_lock(alive.parent):
        trim_log(log_of(pool))
        if is_idle() and is_current():
            # The next worker locks a new file, so it need not wait for this one to finish exiting.
            alive.unlink()
            return True
    return not is_current()


def _keeps_crashing(workers: list[subprocess.Popen[bytes]]) -> bool:
    del workers[:-MAX_CRASHES]
    # Leaving when idle, or being killed, says nothing against the next worker.
    return sum(worker.returncode not in (None, 0, -9, -15) for worker in workers) == MAX_CRASHES


def _forget_old_pools(folder: Path) -> None:
    for log in folder.glob("*.log"):
        if time.time() - log.stat().st_mtime > KEEP_LOGS_SECONDS:
            with try_lock(log.with_suffix(".alive")) as lock:
                if lock:
                    log.unlink()
                    log.with_suffix(".alive").unlink()
