"""The chaos test at full size."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.support.report import Figure
from tests.chaos.storm import Storm
from tests.support.fleet import Fleet
from tests.support.sentinel import ReplicatedRedis

JOBS = 1000
ROUNDS = 5
PATIENCE = 1200
"""Seconds for the backlog after the last fault. A job that is only slow must not count as lost."""


def measure(folder: Path) -> Iterator[Figure]:
    with Fleet(folder, redis=ReplicatedRedis(folder / "redis")) as fleet:
        audit = Storm(fleet, seed=0).run(JOBS, ROUNDS, PATIENCE)
    yield Figure(
        f"{JOBS:,} jobs through {ROUNDS} each of kills, freezes, Redis restarts and failovers",
        f"{len(fleet.provider.requests):,} requests, {audit.takeovers} takeovers of legs, "
        f"{audit.writes_lost:,} lost writes sent again, "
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
        # The table gets each cause in brief. The lines after it are the job's history.
        causes = " ".join(finding.splitlines()[0].replace("|", "/")[:200] for finding in broken[:3])
        yield Figure(what, f"{len(broken)}: {causes}" if broken else "0", "0", not broken)
