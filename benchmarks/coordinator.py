"""Whether a leg costs more in a large job than in a small one."""

import signal
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.support.report import Figure
from benchmarks.support.workloads import (
    cpu_seconds,
    finish_wide,
    idle_cpu_share,
    redis_totals,
    submit_wide,
    timed_fleet,
)

SMALL, LARGE = 64, 640


def measure(folder: Path) -> Iterator[Figure]:
    with timed_fleet(folder) as (fleet, client):
        # With no key it can run no leg, so all its CPU time is coordination.
        coordinator = fleet.start_worker(OPENAI_API_KEY=None, OPENAI_BASE_URL=None)
        runner = fleet.start_worker(slots=SMALL)

        def cost_a_leg(legs: int, idle_share: float) -> tuple[float, float]:
            began, cpu, totals = time.monotonic(), cpu_seconds(coordinator.pid), redis_totals(fleet)
            runner.send_signal(signal.SIGSTOP)  # Or it might claim the job itself.
            job_id = submit_wide(client, "instant", legs, at_once=SMALL)
            claimed = next(event for event in client.events(job_id) if event.kind == "started")
            runner.send_signal(signal.SIGCONT)
            assert claimed.worker == coordinator.id
            finish_wide(client, job_id)
            cpu = cpu_seconds(coordinator.pid) - cpu - idle_share * (time.monotonic() - began)
            return 1000 * cpu / legs, (redis_totals(fleet) - totals)["commands"] / legs

        cost_a_leg(SMALL, 0)
        idle_share = idle_cpu_share(coordinator.pid)
        small = map(median, zip(*(cost_a_leg(SMALL, idle_share) for _ in range(3)), strict=True))
        large = cost_a_leg(LARGE, idle_share)
    for what, few, many in zip(("coordinator CPU ms", "Redis commands"), small, large, strict=True):
        measured = f"{many / few:.2f} ({many:.1f} ÷ {few:.1f})"
        yield Figure(f"{what} a leg: {LARGE}-leg job ÷ {SMALL}-leg job", measured, "≤ 1.5", many / few <= 1.5)
