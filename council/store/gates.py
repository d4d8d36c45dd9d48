"""Questions that jobs put to a person."""

from collections.abc import Iterable

from council.records.job import Gate
from council.store import keys
from council.store.connection import Connection
from council.store.leases import Lease
from council.store.write_log import WriteLog


class GateStore:
    """Stores gates and their answers, and parks a job that only waits for one."""

    def __init__(self, connection: Connection, writes: WriteLog) -> None:
        self._redis, self._writes = connection, writes

    def all(self, job_id: str) -> list[Gate]:
        stored = self._redis.call("HVALS", f"{keys.job(job_id)}:gates")
        return sorted(map(Gate.model_validate_json, stored), key=lambda gate: gate.key)

    def ask(self, job: Lease, gate: Gate) -> Gate:
        return Gate.model_validate_json(
            self._writes.script("ask", **job.fence, key=gate.key, gate=gate.model_dump_json())
        )

    def park(self, job: Lease, gate_keys: Iterable[str]) -> bool:
        return bool(self._writes.script("park", **job.fence, gates=list(gate_keys)))

    def answer(self, job_id: str, gate: Gate, *, approved: bool) -> bool:
        answered = gate.model_copy(update={"approved": approved}).model_dump_json()
        return bool(self._redis.script("answer", job=keys.job(job_id), key=gate.key, answered=answered))
