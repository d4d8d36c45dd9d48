"""What a worker's processes and their supervisor agree on: which worker they are, and how it stops."""

import os
import secrets
import signal
import socket
from dataclasses import dataclass

EXIT_WITHIN_SECONDS = 9


@dataclass(frozen=True)
class Identity:
    """A worker as users see it: one command, with the slots of all its processes."""

    id: str
    slots: int
    processes: int = 1

    def new_process_id(self) -> str:
        """What a process holds leases and logs writes under. The store shows it without the last part."""
        return self.id if self.processes == 1 else f"{self.id}/{os.getpid()}-{secrets.token_hex(2)}"


def new_worker_id() -> str:
    return f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"


def stop_signals() -> list[signal.Signals]:
    hang_up = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]  # As by nohup.
    return [signal.SIGTERM, signal.SIGINT, *hang_up]
