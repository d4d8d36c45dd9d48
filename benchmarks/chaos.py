"""The chaos test at full size."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.support.report import Figure
from benchmarks.support.workloads import PATIENCE
from tests.chaos.storm import Storm
from tests.support.fleet import Fleet

JOBS = 200
ROUNDS = 3


def measure(folder: Path) -> Iterator[Figure]:
    with Fleet(folder) as fleet:
        audit = Storm(fleet, seed=0).run(JOBS, ROUNDS, PATIENCE)
    yield Figure(
        f"{JOBS} jobs through {ROUNDS} kills, {ROUNDS} freezes and {ROUNDS} Redis restarts",
        f"{len(fleet.provider.requests):,} requests, {audit.takeovers} takeovers of legs, "
        f"{audit.stopped_by_budget} jobs stopped by their budget",
    )
    for what, broken in (
        ("jobs lost", audit.lost),
        ("double results", audit.doubled),
        ("budgets passed, by the provider's bill", audit.over_budget),
        ("jobs whose ledger or repeated requests the bill contradicts", audit.misbilled),
    ):
        for finding in broken:
            print(f"{what}: {finding}", file=sys.stderr)
        yield Figure(what, str(len(broken)), "0", not broken)
