"""Who has which job or leg, and for how long."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from council.records.result import Worker
from council.store import keys
from council.store.connection import LONGEST_BLOCK_SECONDS, Connection
from council.store.scripts import Argument
from council.store.write_log import LoggedWrite, WriteLog

LEASE_SECONDS = 6


@dataclass(frozen=True)
class Lease:
    """A worker's right to one job or leg. Redis refuses any write that lacks its token."""

    job: str
    leg: str | None
    """None for the lease under which the job is coordinated."""
    token: str
    losses: int
    """How many workers have been lost while they held this work."""
    lost_alone: bool = False
    """One of them ran no other leg at the time."""

    @property
    def key(self) -> str:
        return keys.leg(self.job, self.leg) if self.leg else keys.job(self.job)

    @property
    def fence(self) -> dict[str, str]:
        """The arguments by which a script knows this work, and that the lease still holds."""
        return {"leg" if self.leg else "job": self.key, "token": self.token}


class LeaseStore:
    """Grants, renews and takes back leases."""

    def __init__(self, connection: Connection, writes: WriteLog) -> None:
        self._redis, self._writes = connection, writes

    def claim(self, queue: str, worker_id: str, seconds: float = LEASE_SECONDS) -> Lease | None:
        # Random rather than counted: a Redis restored from an older file cannot hand one out twice.
        token = secrets.token_hex(12)
        terms: dict[str, Argument] = {"worker": worker_id, "token": token, "lease_ms": int(seconds * 1000)}

        def lease_of(claimed: list[Any]) -> Lease:
            job, leg, _, losses, lost_alone = claimed
            return Lease(job.decode(), leg.decode() or None, token, losses, bool(lost_alone))

        def redo(claimed: list[Any] | None) -> LoggedWrite | None:
            if not claimed:
                return None
            return LoggedWrite("reclaim", {"work": lease_of(claimed).key, "attempt": claimed[2], **terms})

        claimed = self._writes.script("claim", redo, queue=queue, **terms)
        return lease_of(claimed) if claimed else None

    def renew(self, worker: Worker, leases: Sequence[Lease]) -> list[Literal["held", "stop", "late", "lost"]]:
        states = self._redis.script(
            "beat",
            held=[each.key for each in leases],
            tokens=[each.token for each in leases],
            worker=worker.id,
            record=worker.model_dump_json(),
            lease_ms=LEASE_SECONDS * 1000,
            latest=self._writes.latest,
        )
        return [state.decode() for state in states]

    def release(self, lease: Lease) -> None:
        self._writes.script("release", work=lease.key, token=lease.token)

    def mark_alone(self, lease: Lease, alone: bool) -> None:
        self._writes.script("mark_alone", **lease.fence, alone=int(alone))

    def reap(self, job_id: str | None = None) -> None:
        self._writes.script("reap", lambda _: None, only=[keys.job(job_id)] if job_id else [])

    def backlog(self, queues: Sequence[str]) -> dict[str, tuple[int, int]]:
        """For each queue, how much work is ready and how many nudges are waiting."""
        counts = self._redis.batch(
            [
                command
                for queue in queues
                for command in (("ZCARD", f"council:ready:{queue}"), ("LLEN", queue))
            ]
        )
        return dict(zip(queues, zip(counts[::2], counts[1::2], strict=True), strict=True))

    def next_finished(self, worker_id: str) -> tuple[str, str] | None:
        """Waits a moment for a leg to finish in a job that this worker coordinates: (job id, leg id)."""
        popped = self._redis.call("BLPOP", f"council:inbox:{worker_id}", LONGEST_BLOCK_SECONDS)
        if popped is None:
            return None
        job, _, leg = popped[1].decode().removeprefix(keys.job("")).partition(":leg:")
        return job, leg
