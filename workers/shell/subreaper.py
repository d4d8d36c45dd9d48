"""A program that runs one command and outlives every process that the command starts.

It reads a marshalled request from stdin. It ends the command's process tree when the command
exits, when time is up, or when stdin closes, which also happens if the worker is killed. Then it
writes a report to stdout. After SIGTERM it fails instead: the command may have had the signal too, so how
it ended means nothing. It starts for every command, so it imports only the standard library, and little of
that: `json`, `signal` and `contextlib` would double its cost.
"""

import _signal as signal  # type: ignore[import-not-found]
import ctypes
import marshal
import os
import select
import sys
import time

PR_SET_CHILD_SUBREAPER = 36
STDIN = 0
CHUNK = 1 << 20
TICK_SECONDS = 0.25
SLEEP_SECONDS = 5


class Stopwatch:
    """Counts the time in which the machine was awake. It must be read at every tick."""

    def __init__(self) -> None:
        self.seconds, self.slept = 0.0, False
        self.last_seen = time.time()  # The monotonic clock would not show a laptop's sleep.

    def read(self) -> float:
        now = time.time()
        gap, self.last_seen = now - self.last_seen, now
        self.seconds += min(max(gap, 0), 2 * TICK_SECONDS)
        self.slept |= gap > SLEEP_SECONDS
        return self.seconds


class Output:
    """The head and tail of what is read from a pipe."""

    def __init__(self, pipe: int, limit: int) -> None:
        self.pipe = pipe
        self.half = limit // 2
        self.head = self.tail = b""
        self.size = 0

    def read(self) -> None:
        chunk = os.read(self.pipe, CHUNK)
        self.size += len(chunk)
        room = self.half - len(self.head)
        self.head += chunk[:room]
        self.tail = (self.tail + chunk[room:])[-self.half :]

    def text(self) -> str:
        cut = self.size - len(self.head) - len(self.tail)
        mark = f"\n[... {cut:,} bytes cut ...]\n" if cut else ""
        return (self.head + mark.encode() + self.tail).decode(errors="replace")


def start(argv: list[str], environment: dict[str, str], pipe: int) -> int:
    return os.posix_spawn(
        argv[0],
        argv,
        environment,
        file_actions=[
            (os.POSIX_SPAWN_OPEN, STDIN, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, pipe, 1),
            (os.POSIX_SPAWN_DUP2, pipe, 2),
        ],
        setpgroup=0,
        setsigdef=[signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT],
    )


def signals_as_pipe() -> int:
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    return reader


def exit_if_terminated(signals: int) -> None:
    if select.select([signals], [], [], 0)[0] and signal.SIGTERM in os.read(signals, CHUNK):
        sys.exit("it was stopped from outside, by SIGTERM")


def wait(command: int, output: Output, signals: int, stopwatch: Stopwatch, timeout: float) -> int | None:
    """The command's exit code, or None if it has to be stopped."""
    while (left := timeout - stopwatch.read()) > 0:
        ready = select.select([STDIN, output.pipe, signals], [], [], min(left, TICK_SECONDS))[0]
        if STDIN in ready:
            return None
        exit_if_terminated(signals)
        if output.pipe in ready:
            output.read()
        # Adopted orphans are collected too: a script may be waiting for one to disappear.
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
    return None


def children() -> list[int]:
    if sys.platform != "linux":
        return []
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(pid))
        except (OSError, IndexError):
            pass
    return found


def end_tree(command: int) -> None:
    try:  # noqa: SIM105
        os.killpg(command, signal.SIGKILL)
    except OSError:
        pass
    # Those that left the process group become our children as their parents die.
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for child in children():
                    os.kill(child, signal.SIGKILL)
                os.wait()
    except (ChildProcessError, PermissionError):
        pass


def main() -> None:
    try:
        request = marshal.load(sys.stdin.buffer)
    except EOFError:
        return
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    reader, writer = os.pipe()
    output = Output(reader, request["output_limit"])
    signals = signals_as_pipe()
    os.chdir(request["directory"])
    stopwatch = Stopwatch()
    command = start(request["argv"], request["environment"], writer)
    try:
        code = wait(command, output, signals, stopwatch, request["timeout"])
    finally:
        end_tree(command)
    exit_if_terminated(signals)
    seconds = stopwatch.read()
    if select.select([reader], [], [], 0)[0]:
        output.read()
    report = {
        "exit_code": 128 + signal.SIGKILL if code is None else code,
        "output": output.text(),
        "seconds": seconds,
        "timed_out": code is None and seconds >= request["timeout"],
        "slept": stopwatch.slept,
    }
    print(ascii(report))


if __name__ == "__main__":
    main()
