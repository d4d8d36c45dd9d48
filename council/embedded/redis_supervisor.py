"""The background process that runs the embedded Redis, restarts it, and ends it when it is idle."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import TimeoutExpired

from council.embedded.processes import Tethered, private_folder, start_lock, try_lock
from council.embedded.server import server_info

POLL_SECONDS = 0.25
MAX_FALSE_STARTS = 3
OPTIONS = {
    "port": "0",
    "unixsocketperm": "700",
    "pidfile": "redis.pid",
    "save": "",
    "appendonly": "yes",
    "appendfsync": "always",
    # A snapshot at the head of the file could not be opened by an older Redis.
    "aof-use-rdb-preamble": "no",
}


class Supervisor:
    """Keeps one Redis running in the data folder. They share a lock, so the data never has two servers."""

    def __init__(self, program: Path, folder: Path, socket: Path, idle_seconds: float, lock: int) -> None:
        self.program = program
        self.folder = folder
        self.socket = socket
        self.idle_seconds = idle_seconds
        self.lock = lock
        self.false_starts = 0
        self.connections_seen = 0
        self.last_used = time.monotonic()

    def run(self) -> None:
        while self.false_starts < MAX_FALSE_STARTS:
            server = self._start()
            try:
                if self._watch(server):
                    return
            finally:
                server.kill()
        sys.exit(1)  # bad data or a full disk: Redis has said which in the log

    def _start(self) -> Tethered:
        private_folder(self.socket.parent)
        options = OPTIONS | {"unixsocket": str(self.socket)}
        arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
        self.false_starts += 1  # until it is seen to serve
        self.last_used = time.monotonic()
        return Tethered([str(self.program), *arguments], os.environ, self.folder / "redis.log", [self.lock])

    def _watch(self, server: Tethered) -> bool:
        """True once Redis is no longer needed; False if this server has to be replaced."""
        while server.alive and not self._deleted():
            info = server_info(self.folder, self.socket)
            if info and not info["loading"]:
                self.false_starts = 0
            if info and not self.socket.exists():
                break  # swept away, as old files in /tmp are
            if self._idle() and not self._has_workers() and self._leave(server):
                return True
            time.sleep(POLL_SECONDS)
        return self._deleted()

    def _idle(self) -> bool:
        info = server_info(self.folder, self.socket)
        if info is None:
            return False
        # The running total reveals a client that came and went between two looks.
        if info["connected_clients"] > 1 or info["total_connections_received"] != self.connections_seen:
            self.connections_seen = info["total_connections_received"]
            self.last_used = time.monotonic()
            return False
        return time.monotonic() - self.last_used >= self.idle_seconds

    def _has_workers(self) -> bool:
        """Whether any worker is alive. One for a detached job may not have connected yet."""
        workers = self.folder.with_name("workers")
        with suppress(FileNotFoundError), start_lock(workers):
            for path in workers.glob("*.alive"):
                with try_lock(path) as lock:
                    if lock is None:
                        return True
        return False

    def _leave(self, server: Tethered) -> bool:
        with start_lock(self.folder):
            if not self._idle():
                return False
            server.process.terminate()  # Redis syncs its file first
            with suppress(TimeoutExpired):
                server.process.wait(10)
            return True

    def _deleted(self) -> bool:
        return os.fstat(self.lock).st_nlink == 0


if __name__ == "__main__":
    program, folder, socket, idle_seconds, lock = sys.argv[1:]
    os.chdir(folder)
    Supervisor(Path(program), Path(folder), Path(socket), float(idle_seconds), int(lock)).run()
