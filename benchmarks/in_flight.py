"""Steps a second with 1,000 legs in flight on one worker, against the rate of a few legs, scaled."""

import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

import psutil

from benchmarks.support.lean_server import FILES, REQUEST_SECONDS, LeanServer
from benchmarks.support.report import Figure
from benchmarks.support.workloads import submit_wide
from council import Client
from tests.support.fleet import Fleet
from tests.support.repos import make_repo

LEGS = 1000
LEGS_A_JOB = 10
WORKLOADS = {"reading": ["read"], "reading, editing and running commands": ["read", "edit", "read", "bash"]}
SETTLE_SECONDS = 1.5 * REQUEST_SECONDS
MEASURE_SECONDS = 3 * REQUEST_SECONDS
FILL_SECONDS = 600


def measure(folder: Path) -> Iterator[Figure]:
    repo = make_repo(folder / "repo", {f"src/{n}.py": _source(n) for n in range(FILES)})
    (home := folder / "worker").mkdir()
    (home / "council.toml").write_text('[models."openai/coder"]\ncontext = 400000\n')  # Nothing is pruned.
    fleet = Fleet(folder)
    fleet.provider = server = LeanServer()
    with fleet, Client(fleet.redis.url, cwd=repo) as client:
        worker = psutil.Process(fleet.start_worker(LEGS, home=home, COUNCIL_SILENCE_SECONDS=FILL_SECONDS).pid)
        step_seconds = _few_legs(client, server)
        jobs = _fill(client, server, LEGS)
        processes = [worker, *worker.children()]
        for name, tools in WORKLOADS.items():
            server.go(tools)
            time.sleep(SETTLE_SECONDS)
            server.steps()
            before, began = _cpu_seconds(processes, fleet), time.monotonic()
            time.sleep(MEASURE_SECONDS)
            steps, seconds = server.steps(), time.monotonic() - began
            used = {who: total - before[who] for who, total in _cpu_seconds(processes, fleet).items()}
            rate, linear = len(steps) / seconds, LEGS / fmean(step_seconds[tool] for tool in tools)
            measured = f"{rate / linear:.1%} ({rate:.1f} of {linear:.1f} steps/s)"
            yield Figure(f"{LEGS:,} legs {name}: share of linear", measured, "≥ 90%", rate >= 0.9 * linear)
            each = ", ".join(f"{who} {1000 * cpu / len(steps):.1f}" for who, cpu in used.items())
            yield Figure(
                "the same: CPU ms a step", f"{each}; {sum(used.values()) / seconds:.2f} cores in all"
            )
        tokens = [tokens for _, _, tokens in steps]
        yield Figure("tokens a request", f"{min(tokens):,} to {max(tokens):,}, mean {fmean(tokens):,.0f}")
        gigabytes = sum(each.memory_info().rss for each in processes) / 1e9
        [listed] = fleet.store.fleet.workers()
        yield Figure(f"the worker's {listed.processes} processes: resident memory", f"{gigabytes:.1f} GB")
        for job_id in jobs:
            _check(client, job_id)


def _few_legs(client: Client, server: LeanServer) -> dict[str, float]:
    """The seconds from one request to the next, for each tool, with one job on the worker."""
    [job_id] = _fill(client, server, LEGS_A_JOB)
    tools = sorted({tool for each in WORKLOADS.values() for tool in each})
    server.go(tools)
    time.sleep(2 * REQUEST_SECONDS)
    steps = server.steps()
    client.cancel(job_id)
    client.wait(job_id, timeout=60)
    return {tool: fmean(seconds for called, seconds, _ in steps if called == tool) for tool in tools}


def _fill(client: Client, server: LeanServer, legs: int) -> list[str]:
    """Submit jobs, and wait until each leg has a worktree and a full context."""
    server.hold()
    jobs = [
        submit_wide(client, "coder", LEGS_A_JOB, LEGS_A_JOB, strategy="compete", params={"review": False})
        for _ in range(legs // LEGS_A_JOB)
    ]
    for job_id in islice(cycle(jobs), FILL_SECONDS):
        if server.waiting() >= legs:
            return jobs
        _check(client, job_id)
        time.sleep(1)
    raise TimeoutError(f"only {server.waiting()} legs got going")


def _check(client: Client, job_id: str) -> None:
    for leg in client.get(job_id).legs:
        assert not leg.failure, leg.attempts[-1].error
        assert not leg.takeovers, "a leg lost its worker"


def _cpu_seconds(processes: list[psutil.Process], fleet: Fleet) -> dict[str, float]:
    times = [each.cpu_times() for each in processes if each.is_running()]
    return {
        "worker": sum(each.user + each.system for each in times),
        "its git and commands": sum(each.children_user + each.children_system for each in times),
        "Redis": sum(psutil.Process(fleet.redis.process.pid).cpu_times()[:4]),
        "model server": sum(psutil.Process(fleet.provider.process.pid).cpu_times()[:4]),
    }


def _source(number: int) -> str:
    lines = (
        f'    total_{n} = lookup("item {number}", {n}) * rate + offset  # of row {n}\n' for n in range(215)
    )
    return f"def compute(lookup, rate, offset):\n{''.join(lines)}# The end.\n"
