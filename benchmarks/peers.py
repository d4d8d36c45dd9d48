"""The same council in two other tools. Other people's code runs with no network but loopback."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import platformdirs

from benchmarks.support import peer_driver
from benchmarks.support.model_server import REQUEST_SECONDS, ModelServer
from benchmarks.support.report import Figure
from benchmarks.support.workloads import (
    COUNCIL_REQUESTS,
    CRITICAL_PATH,
    TASK,
    run_councils,
    seconds,
    timed_fleet,
)
from tests.support.redis_server import redis_program

MANY = 100
BATCHES = (1, 1, 1, 1, MANY)
"""Jobs at once. The first batch only warms up."""
LOOPBACK_ONLY = ("bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent")


@dataclass(frozen=True)
class Peer:
    name: str
    version: str
    requests: int
    rounds: int
    """Of requests, one after another."""
    also_needs: tuple[str, ...] = ()

    @property
    def virtualenv(self) -> Path:
        return platformdirs.user_cache_path("council-benchmarks") / f"{self.name}-{self.version}"

    def install(self) -> None:
        if not self.virtualenv.exists():
            subprocess.run(["uv", "venv", "-q", "-p", sys.executable, self.virtualenv], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", str(self.virtualenv)]
        subprocess.run([*install, f"{self.name}=={self.version}", *self.also_needs], check=True)

    def overheads(self, server: ModelServer, home: Path) -> list[float]:
        home.mkdir()
        command = [str(self.virtualenv / "bin/python"), "-I", peer_driver.__file__]
        command += [self.name, server.url, TASK, "times.json", *map(str, BATCHES)]
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        assert server.count_requests() == self.requests * sum(BATCHES)
        times = json.loads((home / "times.json").read_text())
        return [each - self.rounds * REQUEST_SECONDS for each in times]


PEERS = (
    Peer("llm-council-core", "0.53.0", requests=7, rounds=3),
    Peer("llm-consortium", "0.8.0", requests=4, rounds=2, also_needs=("scikit-learn",)),
)


def compare(folder: Path) -> dict[str, list[float]]:
    """Each tool's seconds beyond its own critical path, for each batch."""
    with timed_fleet(folder) as (fleet, client):
        fleet.start_worker(slots=3 * MANY)  # The peers too have every request in flight at once.
        overheads = {"council": [seconds(run_councils, client, n) - CRITICAL_PATH for n in BATCHES]}
        assert fleet.provider.count_requests() == COUNCIL_REQUESTS * sum(BATCHES)
    with ModelServer() as server:
        return overheads | {peer.name: peer.overheads(server, folder / peer.name) for peer in PEERS}


def measure(folder: Path) -> Iterator[Figure]:
    redis_program()  # Fetched, if need be, while there is a network.
    for peer in PEERS:
        peer.install()
    printed = subprocess.check_output([*LOOPBACK_ONLY, sys.executable, "-m", __name__, folder])
    overheads = json.loads(printed)
    one = {tool: median(times[1:-1]) for tool, times in overheads.items()}
    many = {tool: times[-1] for tool, times in overheads.items()}
    for what, by_tool, target, share in (
        ("one job", one, "less than either peer", 1),
        (f"{MANY} jobs at once", many, "a quarter of either peer's", 1 / 4),
    ):
        measured = ", ".join(f"{tool} {beyond:.2f} s" for tool, beyond in by_tool.items())
        met = by_tool["council"] < share * min(by_tool[peer.name] for peer in PEERS)
        yield Figure(f"time beyond the critical path, {what}", measured, target, met)


if __name__ == "__main__":
    print(json.dumps(compare(Path(sys.argv[1]))))
