"""Whether a step of a long leg costs in proportion to itself, or to all that came before it."""

import asyncio
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import httpx2
from pydantic import SecretStr

from benchmarks.snapshot import source_files
from benchmarks.support.report import Figure
from benchmarks.support.workloads import PATIENCE, cpu_seconds, idle_cpu_share
from council import Client
from council.config.connections import ProviderAccess
from council.records.models import ModelName
from tests.support.fleet import KEY, Fleet
from tests.support.provider import Reply, Request
from tests.support.repos import make_repo
from workers.models import exchange
from workers.models.endpoint import ModelEndpoint, Options
from workers.models.interface import ToolSpec

STEPS, RUNS = 100, 3
FEW_EDITS, MANY_EDITS = 15, 150
FILES = {name: text + text[:600] for name, text in list(source_files().items())[:200]}
NAMES = list(FILES)
TOOL_FIELDS = ("name", "description", "parameters")
Call = Callable[[int], tuple[str, dict[str, object]]]


def read(step: int) -> tuple[str, dict[str, object]]:
    return "read", {"path": NAMES[step]}


def write(step: int) -> tuple[str, dict[str, object]]:
    return "write", {"path": f"new/module_{step}.py", "content": FILES[NAMES[step]]}


def run_leg(fleet: Fleet, client: Client, call: Call, steps: int) -> list[Request]:
    def script(request: Request) -> Reply:
        return Reply(calls=[call(request.turn)]) if request.turn < steps - 1 else Reply("Done.")

    fleet.models["long"] = script
    fleet.provider.requests.clear()
    limits = {"max_steps": 2 * steps, "budget_tokens": 10**9}
    job = client.wait(
        client.submit("Work.", strategy="solo", models=["openai/long"], **limits), timeout=PATIENCE
    )
    assert [leg.usage.requests for leg in job.legs if not leg.failure] == [steps], job.reason
    return [*fleet.provider.requests]


def posting_seconds(fleet: Fleet, requests: list[Request]) -> float:
    """The CPU time that this thread takes to encode the same bodies, post them and read the replies."""
    with httpx2.Client() as http:
        began = time.thread_time()
        for request in requests:
            http.post(fleet.provider.origin + request.path, json=request.body).raise_for_status()
        return time.thread_time() - began


async def library_seconds(fleet: Fleet, requests: list[Request]) -> float:
    """The same for the latest leg's requests sent through pydantic-ai and the SDK, with no worker around."""
    [job_id] = fleet.store.jobs.latest(1)
    steps = fleet.store.legs.transcript(job_id, "operator-1", 1)
    tools = [
        ToolSpec(**{name: each["function"][name] for name in TOOL_FIELDS})
        for each in requests[0].body["tools"]
    ]
    endpoint = ModelEndpoint(ProviderAccess("openai", fleet.provider.url, SecretStr(KEY)), "chat", PATIENCE)
    model, converted = endpoint.model(ModelName.parse("openai/long"), None), {}
    began = time.thread_time()
    for place in (place for place, step in enumerate(steps) if step.role == "assistant"):
        await endpoint.send(
            model, Options(), exchange.Request(steps[:place], tools, 1000, converted=converted)
        )
    used = time.thread_time() - began
    await endpoint.close()
    return used


def cpu_a_step(fleet: Fleet, client: Client, pid: int) -> Iterator[Figure]:
    idle_share = idle_cpu_share(pid)
    for name, call in (("reads", read), ("writes", write)):
        runs = []
        for _ in range(RUNS):
            began, before = time.monotonic(), cpu_seconds(pid)
            requests = run_leg(fleet, client, call, STEPS)
            used = cpu_seconds(pid) - before - idle_share * (time.monotonic() - began)
            runs.append(
                (used, posting_seconds(fleet, requests), asyncio.run(library_seconds(fleet, requests)))
            )
        ours, bare, libraries = (1000 * median(each) / STEPS for each in zip(*runs, strict=True))
        yield Figure(
            f"a leg of {STEPS} {name}, to {round(requests[-1].input_tokens, -3):,} tokens: "
            "worker CPU a step ÷ that of encoding and posting the same bodies",
            f"{ours / bare:.1f} ({ours:.1f} ms ÷ {bare:.1f} ms)",
            "≤ 3",
            ours / bare <= 3,
        )
        yield Figure(
            "the same for the provider's libraries alone", f"{libraries / bare:.1f} ({libraries:.1f} ms)"
        )


def bytes_written(fleet: Fleet, client: Client) -> Iterator[Figure]:
    redis = fleet.store.connection
    redis.call("CONFIG", "SET", "auto-aof-rewrite-percentage", 0)

    def written(steps: int) -> list[int]:
        before = redis.call("INFO")
        run_leg(fleet, client, write, steps)
        after = redis.call("INFO")
        return [after[name] - before[name] for name in ("total_net_input_bytes", "aof_current_size")]

    for where, few, many in zip(
        ("to Redis", "to its disk"), written(FEW_EDITS), written(MANY_EDITS), strict=True
    ):
        yield Figure(
            f"bytes written {where}: {MANY_EDITS} editing steps ÷ {FEW_EDITS}",
            f"{many / few:.1f} ({many / 1e3:,.0f} kB ÷ {few / 1e3:,.0f} kB)",
            "≤ 11",
            many / few <= 11,
        )


def measure(folder: Path) -> Iterator[Figure]:
    repo = make_repo(folder / "repo", FILES | {"council.toml": '[models."openai/long"]\ncontext = 400000\n'})
    with Fleet(folder) as fleet, Client(fleet.redis.url, cwd=repo) as client:
        worker = fleet.start_worker()
        run_leg(fleet, client, write, 3)
        yield from cpu_a_step(fleet, client, worker.pid)
        yield from bytes_written(fleet, client)
