"""Starts a worker's processes, replaces any that ends, and stops them all. It does no work itself."""

import asyncio
import logging
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from council.errors import CouncilError
from council.logs import LogFormat, log_to_stderr
from workers.cpus import usable_cores
from workers.lifetime import EXIT_WITHIN_SECONDS, Identity, new_worker_id, stop_signals
from workers.processes.channel import answer
from workers.shell.cores import OwnCores

log = logging.getLogger(__name__)

LEAST_SLOTS = 64
"""By default a process has at least this many, since each costs memory."""
RESTART_SECONDS = 1
LAST_WORDS_SECONDS = 0.25


def default_processes(slots: int) -> int:
    return max(1, min(usable_cores(), slots // LEAST_SLOTS))


def supervise(slots: int, processes: int, log_format: LogFormat) -> None:
    """Run until a signal to stop. Raises the first error that keeps a process from starting."""
    identity = Identity(new_worker_id(), slots, processes)
    log_to_stderr(log_format, str, worker=identity.id)
    asyncio.run(_Supervisor(identity, log_format).run())


class _Supervisor:
    """What the tasks that look after each process share."""

    def __init__(self, identity: Identity, log_format: LogFormat) -> None:
        self._identity, self._log_format = identity, log_format
        self._cores = OwnCores()
        self._stopping = asyncio.Event()
        self._error: str | None = None

    async def run(self) -> None:
        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, self._stopping.set)
        slots, processes = self._identity.slots, self._identity.processes
        await asyncio.gather(*(self._keep_running((slots + n) // processes) for n in range(processes)))
        if self._error:
            raise CouncilError(self._error)

    async def _keep_running(self, slots: int) -> None:
        while not self._stopping.is_set():
            try:
                ending = await self._run_process(slots)
            except OSError as error:  # As when memory is short, which may be why the last one died.
                ending = f"A process could not start: {error}"
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), RESTART_SECONDS)
            if not self._stopping.is_set():
                log.warning("%s. Starting another", ending, extra={"action": "process_replaced"})

    async def _run_process(self, slots: int) -> str:
        """Returns how it ended."""
        ours, theirs = socket.socketpair()
        worker = self._identity
        arguments = (theirs.fileno(), slots, self._log_format, worker.id, worker.slots, worker.processes)
        with ours:
            reader, writer = os.pipe()
            relay = threading.Thread(target=_relay_lines, args=[reader], daemon=True)
            relay.start()
            try:
                process = await asyncio.create_subprocess_exec(
                    # -P keeps a `workers/` in the current folder from standing in for council's.
                    *(sys.executable, "-P", "-m", "workers.processes.child", *map(str, arguments)),
                    stdin=subprocess.DEVNULL,
                    stderr=writer,
                    pass_fds=[theirs.fileno()],
                )
            finally:
                theirs.close()
                os.close(writer)
            stopper = asyncio.create_task(self._stop_when_asked(process))
            if error := await answer(ours, self._cores):
                self._error = self._error or error
                self._stopping.set()
            code = await process.wait()
            stopper.cancel()
        await asyncio.to_thread(relay.join, LAST_WORDS_SECONDS)
        how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
        return f"Process {process.pid} {how}"

    async def _stop_when_asked(self, process: asyncio.subprocess.Process) -> None:
        await self._stopping.wait()
        with suppress(ProcessLookupError):
            process.terminate()
            await asyncio.sleep(EXIT_WITHIN_SECONDS)
            process.kill()


def _relay_lines(pipe: int) -> None:
    """Copy a process's log to ours. Long lines that several wrote to one pipe would be mixed up."""
    with os.fdopen(pipe, "rb") as lines:
        for line in lines:
            with suppress(OSError):  # The terminal may be gone.
                if line.endswith(b"\n"):  # Else it was killed while writing.
                    sys.stderr.buffer.write(line)
                    sys.stderr.buffer.flush()
