"""Starts a command only while fewer commands are using the CPU than there are cores."""

import asyncio
import contextlib
import os
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import psutil

from workers.cpus import usable_cores

_SAMPLE_SECONDS = 0.1
_IDLE_SHARE = 0.15
"""A command that used less of a core than this since the last sample is only waiting."""
_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()
"""Most Linux kernels do, which spares a look at every process on the machine."""

Watch = Callable[[int], None]
"""Takes the id of a command's process, once it has started."""


class Cores(Protocol):
    """Makes commands wait for a free core."""

    def claim(self) -> contextlib.AbstractAsyncContextManager[Watch]: ...


@dataclass(eq=False)
class Claim:
    """One running command, and whether it is using the CPU."""

    pid: int | None = None
    busy: bool = True
    cpu_seconds: float = 0.0
    sampled_at: float = 0.0

    def watch(self, pid: int) -> None:
        self.pid = pid
        self.sampled_at = time.monotonic()


class OwnCores:
    """The queue for cores, kept by a worker of one process or by the supervisor of several."""

    def __init__(self, count: int | None = None) -> None:
        self._count = count or usable_cores()
        self._claims: set[Claim] = set()
        self._queue = asyncio.Lock()
        self._released = asyncio.Event()
        self._sampled_at = 0.0

    @contextlib.asynccontextmanager
    async def claim(self) -> AsyncIterator[Watch]:
        async with self._queue:
            while not await self._one_is_free():
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_SAMPLE_SECONDS):
                        await self._released.wait()
            claim = Claim()
            self._claims.add(claim)
        try:
            yield claim.watch
        finally:
            self._claims.remove(claim)
            self._released.set()

    async def _one_is_free(self) -> bool:
        if len(self._claims) >= self._count and time.monotonic() - self._sampled_at >= _SAMPLE_SECONDS:
            await asyncio.to_thread(_sample, list(self._claims))
            self._sampled_at = time.monotonic()
        self._released.clear()
        return sum(claim.busy for claim in self._claims) < self._count


def process_trees(roots: Iterable[int]) -> dict[int, list[int]]:
    """The ids of each root and its descendants. Blocks."""
    trees = {root: [root] for root in roots}
    children = defaultdict(list)
    if not _LISTS_CHILDREN:
        for process in psutil.process_iter(["ppid"]):
            children[process.info["ppid"]].append(process.pid)
    for tree in trees.values():
        for pid in tree:
            tree.extend(_listed_children(pid) if _LISTS_CHILDREN else children.pop(pid, ()))
    return trees


def _listed_children(pid: int) -> list[int]:
    """A process's children, as /proc lists them by thread. Any thread may end while they are read."""
    found: list[int] = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            with contextlib.suppress(OSError):
                found += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_bytes().split())
    return found


def _sample(claims: Sequence[Claim]) -> None:
    trees = process_trees(claim.pid for claim in claims if claim.pid)
    now = time.monotonic()
    for claim in claims:
        if claim.pid not in trees or now - claim.sampled_at < _SAMPLE_SECONDS / 2:
            continue
        cpu_seconds, runnable = _usage(trees[claim.pid])
        share = (cpu_seconds - claim.cpu_seconds) / (now - claim.sampled_at)
        # On a crowded machine a process may want a core and get little of one.
        claim.busy = runnable or share >= _IDLE_SHARE
        claim.cpu_seconds, claim.sampled_at = cpu_seconds, now


def _usage(pids: Sequence[int]) -> tuple[float, bool]:
    """CPU seconds used by these and their finished children, and whether any wants a core now."""
    seconds, runnable = 0.0, False
    for pid in pids:
        with contextlib.suppress(psutil.Error), (process := psutil.Process(pid)).oneshot():
            times = process.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
            runnable |= process.status() == psutil.STATUS_RUNNING
    return seconds, runnable
