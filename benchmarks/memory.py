"""One worker's memory while 64 members, each with a worktree and some history, wait for the model."""

import threading
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.support.report import Figure
from benchmarks.support.workloads import PATIENCE, finish_wide, submit_wide
from council import Client
from tests.support.fleet import Fleet
from tests.support.provider import after, calls, says, turns
from tests.support.repos import make_repo

LEGS = 64


def measure(folder: Path) -> Iterator[Figure]:
    repo = make_repo(folder / "repo", {"notes.txt": "A line of a file that every member reads.\n" * 400})
    measured = threading.Event()
    with Fleet(folder) as fleet, Client(fleet.redis.url, cwd=repo) as client:
        fleet.models["coder"] = turns(
            calls("read", path="notes.txt"),
            calls("bash", command="echo changed >> notes.txt"),
            after(measured, says("Done.")),
        )
        worker = psutil.Process(fleet.start_worker(slots=LEGS).pid)
        job_id = submit_wide(
            client, "coder", LEGS, at_once=LEGS, strategy="compete", params={"review": False}
        )
        fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 3 * LEGS, PATIENCE)
        megabytes = sum(each.memory_info().rss for each in [worker, *worker.children(recursive=True)]) / 1e6
        measured.set()
        finish_wide(client, job_id)
    what = f"one worker, {LEGS} legs in flight: resident memory"
    yield Figure(what, f"{megabytes:.0f} MB", "≤ 300 MB", megabytes <= 300)
