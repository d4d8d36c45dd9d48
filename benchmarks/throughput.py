"""Legs a second as workers are added."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.support.report import Figure
from benchmarks.support.workloads import finish_wide, seconds, submit_wide, timed_fleet

SLOTS = 8
LEGS_A_SLOT = 10


def measure(folder: Path) -> Iterator[Figure]:
    rates: dict[int, float] = {}
    with timed_fleet(folder) as (fleet, client):

        def run(legs: int) -> None:
            finish_wide(client, submit_wide(client, "same", legs, at_once=legs))

        for workers in (1, 2, 4, 8):
            added = [fleet.start_worker(SLOTS, wait=False) for _ in range(workers - max(rates, default=0))]
            for worker in added:
                fleet.wait_until_listed(worker)
            run(workers * SLOTS)
            legs = workers * SLOTS * LEGS_A_SLOT
            rates[workers] = legs / seconds(run, legs)
    yield Figure(f"1 worker of {SLOTS} slots, 1 s legs", f"{rates[1]:.1f} legs/s")
    for workers in (2, 4, 8):
        share = rates[workers] / (workers * rates[1])
        measured = f"{share:.1%} ({rates[workers]:.1f} legs/s)"
        yield Figure(f"{workers} workers: share of linear", measured, "≥ 90%", share >= 0.9)
