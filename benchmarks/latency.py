"""One council on a warm fleet, against the model's critical path and against a bare Celery chord."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.support import bare_chord
from benchmarks.support.report import Figure
from benchmarks.support.workloads import (
    COUNCIL_REQUESTS,
    CRITICAL_PATH,
    TASK,
    run_councils,
    seconds,
    timed_fleet,
)
from tests.support.fleet import Fleet

RUNS = 5


@contextmanager
def chord_worker(fleet: Fleet) -> Iterator[None]:
    url = fleet.redis.url.removesuffix("/0") + "/1"
    bare_chord.app.conf.update(broker_url=url, result_backend=url)
    command = [
        sys.executable,
        "-m",
        "celery",
        "-A",
        bare_chord.__name__,
        "worker",
        "-P",
        "threads",
        "-c",
        "8",
    ]
    command += ["--without-mingle", "--without-gossip", "--without-heartbeat"]
    environment = fleet.environment(CELERY_BROKER_URL=url, CELERY_RESULT_BACKEND=url)
    with (
        (fleet.folder / "chord.log").open("wb") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as worker,
    ):
        try:
            yield
        finally:
            worker.kill()


def measure(folder: Path) -> Iterator[Figure]:
    with timed_fleet(folder) as (fleet, client), chord_worker(fleet):
        fleet.start_worker(slots=8)
        pairs = []
        for _ in range(1 + RUNS):
            pairs.append((seconds(run_councils, client), seconds(bare_chord.run_chord, TASK)))
            assert fleet.provider.count_requests() == 2 * COUNCIL_REQUESTS
    ours, bare = map(median, zip(*pairs[1:], strict=True))
    for what, base in (("the model's critical path", CRITICAL_PATH), ("a bare Celery chord's", bare)):
        yield Figure(
            f"3 members and an arbiter: wall time ÷ {what}",
            f"{ours / base:.3f} ({ours:.3f} s ÷ {base:.3f} s)",
            "≤ 1.10",
            ours / base <= 1.10,
        )
