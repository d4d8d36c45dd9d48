"""The fleet and the jobs that several benchmarks use. A job that does not end as scripted is an error."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import redis

from benchmarks.support.model_server import MEMBERS, REQUEST_SECONDS, ModelServer
from council import Client
from tests.support.fleet import Fleet, models

TASK = "Which queue suits long tasks best?"
CRITICAL_PATH = 2 * REQUEST_SECONDS
COUNCIL_REQUESTS = len(MEMBERS) + 2
"""The arbiter reads two orders of the ballot at once."""
PATIENCE = 180
IDLE_SECONDS = 3


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that holds COUNCIL_HOME, so that the user's own settings shape no job."""
    with tempfile.TemporaryDirectory(prefix="council-", ignore_cleanup_errors=True) as folder:
        for variable in [each for each in os.environ if each.startswith("COUNCIL_")]:
            del os.environ[variable]
        os.environ["COUNCIL_HOME"] = str(Path(folder) / "home")
        yield Path(folder)


@contextmanager
def timed_fleet(folder: Path) -> Iterator[tuple[Fleet, Client]]:
    """A fleet with no worker yet, whose models are a `ModelServer`'s."""
    fleet = Fleet(folder)
    fleet.provider = ModelServer()
    with fleet, Client(fleet.redis.url, cwd=folder) as client:
        yield fleet, client


def seconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def cpu_seconds(pid: int) -> float:
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


def idle_cpu_share(pid: int) -> float:
    """The share of a core that a process uses while it has no work."""
    before = cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    return (cpu_seconds(pid) - before) / IDLE_SECONDS


def run_councils(client: Client, count: int = 1) -> None:
    """So many jobs at once, each of three members and an arbiter."""
    ids = [
        client.submit(TASK, strategy="judge", models=models(*MEMBERS), judge="openai/arbiter")
        for _ in range(count)
    ]
    for job_id in ids:
        job = client.wait(job_id, timeout=PATIENCE)
        assert job.decided_by == "judge", job.reason


def submit_wide(client: Client, model: str, legs: int, at_once: int, **options: Any) -> str:
    """A job whose members all answer alike, so that it has no arbiter."""
    limits = {"max_children": legs + 1, "max_concurrency": at_once, "budget_tokens": 10**9}
    options = {"strategy": "judge", "judge": "openai/arbiter"} | limits | options
    return client.submit(TASK, models=models(model) * legs, **options)


def finish_wide(client: Client, job_id: str) -> None:
    job = client.wait(job_id, timeout=PATIENCE)
    assert job.decided_by == "agreement", job.reason
    assert not any(leg.failure or leg.takeovers for leg in job.legs), "a leg failed or lost its worker"


def redis_totals(fleet: Fleet) -> Counter[str]:
    """Running totals, to subtract from later ones."""
    with redis.Redis.from_url(fleet.redis.url) as server:
        info = server.info()
    return Counter(
        commands=info["total_commands_processed"],  # Those inside Lua scripts too.
        round_trips=info["total_writes_processed"],
        bytes=info["total_net_input_bytes"] + info["total_net_output_bytes"],
        cpu_seconds=info["used_cpu_user"] + info["used_cpu_sys"],
        memory=info["used_memory"] - info["mem_clients_normal"],
    )
