"""What a leg costs Redis, and from that, how many workers one Redis can serve."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.support.model_server import FILLER
from benchmarks.support.report import Figure
from benchmarks.support.workloads import PATIENCE, finish_wide, redis_totals, submit_wide
from council import Client
from tests.support.fleet import Fleet
from tests.support.provider import after, calls, says, turns
from tests.support.repos import make_repo

SLOTS = 64
REQUESTS = 10
HOLD_SECONDS = 5
LINK_BYTES_A_SECOND = 1e9 / 8


def measure(folder: Path) -> Iterator[Figure]:
    repo = make_repo(folder / "repo", {"notes.txt": "A line of a file that every member reads.\n" * 100})
    released = threading.Event()
    with Fleet(folder) as fleet, Client(fleet.redis.url, cwd=repo) as client:
        fleet.models.update(
            held=after(released, says(FILLER)),
            brief=says(FILLER),
            reader=turns(*[calls("read", path="notes.txt")] * (REQUESTS - 1), says(FILLER)),
        )
        fleet.start_worker(SLOTS)

        def since(before: Counter[str], divisor: int) -> dict[str, float]:
            return {name: (total - before[name]) / divisor for name, total in redis_totals(fleet).items()}

        def cost_a_leg(model: str, **options: object) -> dict[str, float]:
            before = redis_totals(fleet)
            finish_wide(client, submit_wide(client, model, SLOTS, at_once=SLOTS, **options))
            return since(before, SLOTS)

        job_id = submit_wide(client, "held", SLOTS, at_once=SLOTS)
        fleet.provider.wait_for(lambda: len(fleet.provider.requests) == SLOTS, PATIENCE)
        before = redis_totals(fleet)
        time.sleep(HOLD_SECONDS)
        waiting = since(before, HOLD_SECONDS)
        released.set()
        finish_wide(client, job_id)
        brief, long = cost_a_leg("brief"), cost_a_leg("reader", repo=repo)

    for what, cost in (("a leg of 1 request", brief), (f"a leg of {REQUESTS} requests", long)):
        yield Figure(what, f"{_describe(cost)}, {cost['memory'] / 1e3:.0f} kB kept")
    yield Figure(f"a worker holding {SLOTS} legs, each second", _describe(waiting))
    for request_seconds in (1, 10):
        legs_a_second = SLOTS / (REQUESTS * request_seconds)
        by_cpu = 1 / (waiting["cpu_seconds"] + legs_a_second * long["cpu_seconds"])
        by_link = LINK_BYTES_A_SECOND / (waiting["bytes"] + legs_a_second * long["bytes"])
        yield Figure(
            f"full workers of {SLOTS} slots that saturate one Redis at {request_seconds} s a request "
            "(extrapolated)",
            f"{by_cpu:,.0f} by its one core, {by_link:,.0f} by a 1 Gbit/s link",
        )


def _describe(cost: dict[str, float]) -> str:
    return (
        f"{cost['round_trips']:.0f} round trips, {cost['commands']:.0f} commands, "
        f"{cost['bytes'] / 1e3:.0f} kB moved, {cost['cpu_seconds'] * 1e3:.1f} ms of Redis CPU"
    )
