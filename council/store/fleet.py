"""What holds across jobs: who is working, the main model, and which models have just failed."""

import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from council.errors import CouncilError
from council.records.ballot import Consistency
from council.records.base import FORMAT
from council.records.result import Worker
from council.store import keys
from council.store.connection import CommandForbidden, Connection
from council.store.leases import LEASE_SECONDS

UNHEALTHY_SECONDS = 120


class FleetStore:
    """Reads and writes what all jobs share, and asks the server about itself."""

    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def workers(self, pool: str | None = None) -> list[Worker]:
        """One entry for each worker, however many processes it has."""
        ids = sorted(self._redis.call("SMEMBERS", keys.WORKERS))
        records = self._redis.call("MGET", *(b"council:worker:" + each for each in ids)) if ids else []
        if gone := [each for each, record in zip(ids, records, strict=True) if record is None]:
            self._redis.call("SREM", keys.WORKERS, *gone)
        workers = _by_worker(Worker.model_validate_json(record) for record in records if record)
        return [worker for worker in workers if pool in (None, worker.pool)]

    def lost(self) -> dict[str, datetime]:
        """When each process fell silent, of those that did in the last day. The latest come first."""
        now = self._redis.call("TIME")[0]
        span = (now - LEASE_SECONDS) * 1000, (now - 24 * 3600) * 1000
        flat = self._redis.call("ZREVRANGEBYSCORE", "council:seen", *span, "WITHSCORES", "LIMIT", 0, 100)
        seen = zip(flat[::2], flat[1::2], strict=True)
        return {name.decode(): datetime.fromtimestamp(float(ms) / 1000, UTC) for name, ms in seen}

    def leave(self, worker_id: str) -> None:
        self._redis.call("DEL", f"council:worker:{worker_id}", f"council:inbox:{worker_id}")
        self._redis.batch([("ZREM", "council:present", worker_id), ("ZREM", "council:seen", worker_id)])
        self._redis.make_durable()  # Its log of writes goes with it.

    def main_chain(self) -> tuple[str, ...]:
        return tuple((self._redis.call("GET", keys.MAIN) or b"").decode().splitlines())

    def set_main(self, *chain: str | None) -> None:
        lines = "\n".join(filter(None, chain))
        self._redis.call(*(("SET", keys.MAIN, lines) if lines else ("DEL", keys.MAIN)))

    def mark_unhealthy(self, pool: str, model: str, failure: str) -> None:
        self._redis.call("SET", keys.unhealthy(pool, model), failure, "EX", UNHEALTHY_SECONDS)

    def unhealthy(self, pool: str, models: Sequence[str]) -> dict[str, str]:
        """Which of these models have failed lately, each with how."""
        failures = self._redis.call("MGET", *(keys.unhealthy(pool, model) for model in models))
        return {model: each.decode() for model, each in zip(models, failures, strict=True) if each}

    def consistency(self) -> dict[str, Consistency]:
        """Each model's consistency as a judge, over every ballot that it has judged here."""
        counts = {
            field.decode(): int(count)
            for field, count in self._redis.call("HGETALL", "council:consistency").items()
        }
        models = [field.removeprefix("ballots:") for field in counts if field.startswith("ballots:")]
        return {
            model: Consistency(ballots=counts[f"ballots:{model}"], same=counts.get(f"same:{model}", 0))
            for model in models
        }

    def has_live_jobs(self, pool: str) -> bool:
        return bool(self._redis.call("ZCOUNT", f"council:live:{pool}", 0, FORMAT))

    def newer_jobs(self, pool: str) -> list[str]:
        """Unfinished jobs in a format that this release cannot run."""
        return [
            each.decode()
            for each in self._redis.call("ZRANGEBYSCORE", f"council:live:{pool}", FORMAT + 1, "+inf")
        ]

    def check_writable(self) -> None:
        self._redis.call("SET", "council:probe", 1, "PX", 1)

    def rewrite_file(self) -> None:
        """Have Redis write its append-only file anew, without what was deleted, and wait until it has."""
        while not self._start_rewrite():
            time.sleep(0.05)  # The one that is running began too early.
        while (info := self.server_info())["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]:
            time.sleep(0.02)
        if info["aof_last_bgrewrite_status"] != "ok":
            raise CouncilError(
                "Redis could not shrink its file, which takes room for a copy of the jobs that are left. "
                "Free some disk, and run `council gc` again."
            )

    def _start_rewrite(self) -> bool:
        try:
            self._redis.call("BGREWRITEAOF")
        except CouncilError as error:
            if "already in progress" not in str(error):
                raise
            return False
        return True

    def server_setting(self, name: str) -> str | None:
        """One of Redis's settings, or None if it will not say, as managed servers do not."""
        try:
            found = self._redis.call("CONFIG", "GET", name)
        except CommandForbidden:
            return None
        return found[1].decode() if found else None

    def server_info(self) -> dict[str, object]:
        return dict(self._redis.call("INFO"))

    def listeners(self) -> dict[str, str]:
        """The server's `port`, `tls-port` and `unixsocket`, as far as it tells them."""
        named = {name: self.server_setting(name) or "" for name in ("tls-port", "unixsocket")}
        return {"port": str(self.server_info().get("tcp_port", 0))} | named


def _by_worker(processes: Iterable[Worker]) -> list[Worker]:
    """Add up the load of processes whose ids are `WORKER/PROCESS`."""
    workers: dict[str, Worker] = {}
    for each in processes:
        worker_id = each.id.partition("/")[0]
        busy, jobs = (seen.busy, seen.jobs) if (seen := workers.get(worker_id)) else (0, 0)
        # A dead process's record outlasts it by a few seconds.
        load = {"busy": min(busy + each.busy, each.slots), "jobs": jobs + each.jobs}
        workers[worker_id] = each.model_copy(update={"id": worker_id, **load})
    return list(workers.values())
