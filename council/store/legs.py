"""The journal of legs: what coordinators ask for, and what workers make of it."""

import json
from collections.abc import Sequence
from typing import Literal

from pydantic import JsonValue

from council.errors import CouncilError
from council.records.ballot import Evidence
from council.records.leg import Ending, LegRequest
from council.records.models import ModelName
from council.records.project import Patch
from council.records.result import Skip
from council.records.transcript import Step, for_another_model
from council.store import keys
from council.store.connection import Connection
from council.store.leases import Lease
from council.store.stored_leg import StoredLeg
from council.store.write_log import WriteLog


class LegStore:
    def __init__(self, connection: Connection, writes: WriteLog) -> None:
        self._redis, self._writes = connection, writes

    def get(self, job_id: str, leg_id: str) -> StoredLeg:
        self._writes.require_caught_up()
        if not (fields := self._redis.call("HGETALL", keys.leg(job_id, leg_id))):
            raise CouncilError(f"Job {job_id} has no leg {leg_id}. `council show {job_id}` lists its legs.")
        return StoredLeg(fields)

    def all(self, job_id: str) -> dict[str, StoredLeg]:
        self._writes.require_caught_up()
        ids = [each.decode() for each in self._redis.call("LRANGE", f"{keys.job(job_id)}:legs", 0, -1)]
        hashes = self._redis.batch([("HGETALL", keys.leg(job_id, each)) for each in ids])
        return {each: StoredLeg(fields) for each, fields in zip(ids, hashes, strict=True) if fields}

    def finished(self, job_id: str, leg_id: str) -> StoredLeg | None:
        self._writes.require_caught_up()
        fields = self._redis.call("HGETALL", keys.leg(job_id, leg_id))
        return StoredLeg(fields) if fields.get(b"state") == b"finished" else None

    def idle_among(self, legs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Those that nobody will work on: finished, or missing since Redis lost its last writes."""
        states = self._redis.batch([("HGET", keys.leg(*leg), "state") for leg in legs])
        return [leg for leg, state in zip(legs, states, strict=True) if state in (b"finished", None)]

    def transcript(self, job_id: str, leg_id: str, attempt: int) -> list[Step]:
        self._writes.require_caught_up()
        steps = self._redis.call("LRANGE", keys.transcript(job_id, leg_id, attempt), 0, -1)
        return [Step.model_validate_json(step) for step in steps]

    def inherited(self, job_id: str, request: LegRequest, model: str) -> list[Step]:
        """The conversation that a leg on `model` continues, from its very start."""
        steps: list[Step] = []
        while request.continues:
            earlier = self.get(job_id, request.continues)
            own = self.transcript(job_id, request.continues, earlier.attempt)
            if ModelName.parse(earlier.model).plain != ModelName.parse(model).plain:
                own = for_another_model(own, earlier.request.id)
            steps = own + steps
            request = earlier.request
        return steps

    # Under the job's lease.

    def admit(
        self,
        job: Lease,
        request: LegRequest,
        digest: str,
        queue: str,
        model: str | None,
        *,
        stopped: bool = False,
        skipped: Sequence[Skip] = (),
        resuming: str | None = None,
    ) -> str:
        """Returns queued, running or finished. It goes on from where it stopped in the job `resuming`."""
        arguments = (
            request.id,
            request.kind,
            request.model_dump_json(),
            digest,
            queue,
            model or "",
            int(stopped),
            request.member.name if request.member else "",
            json.dumps([skip.model_dump() for skip in skipped]),
            resuming or "",
        )
        state = self._writes.script("admit", [job.key, keys.leg(job.job, request.id)], job.token, *arguments)
        return str(state, "ascii")

    def reuse(self, job: Lease, leg_id: str, earlier_job: str) -> None:
        self._writes.script(
            "reuse", [job.key, keys.leg(job.job, leg_id), keys.job(earlier_job)], job.token, leg_id
        )

    def stop(self, job: Lease, leg_id: str) -> None:
        self._writes.script("stop", [job.key, keys.leg(job.job, leg_id)], job.token)

    def extend_plan(self, job: Lease, key: str, wanted: int, least: int) -> int:
        return int(self._writes.script("extend", [job.key], job.token, key, wanted, least))

    def add_arbiters(self, job: Lease, key: str, count: int) -> bool:
        return bool(self._writes.script("add_arbiters", [job.key], job.token, key, count))

    def drop_arbiters(self, job: Lease, key: str, count: int) -> None:
        self._writes.script("drop_arbiters", [job.key], job.token, key, count)

    def remember(self, job: Lease, key: str, value: JsonValue) -> JsonValue:
        first: JsonValue = json.loads(
            self._writes.script("remember", [job.key], job.token, key, json.dumps(value))
        )
        return first

    def annotate(self, job: Lease, leg_id: str, evidence: Evidence) -> None:
        arguments = (evidence.model_dump_json(), "" if evidence.verified is None else int(evidence.verified))
        self._writes.script("annotate", [job.key, keys.leg(job.job, leg_id)], job.token, *arguments)

    # Under the leg's lease. A patch of None leaves the stored one.

    def append(
        self, leg: Lease, attempt: int, index: int, step: Step, patch: Patch | None, seconds: float
    ) -> int | None:
        """If Redis lacks earlier steps, this one is not added, and the answer is how many it has."""
        assert leg.leg
        shown = (
            [", ".join(call.name for call in step.calls)[:80] or "reply"] if step.role == "assistant" else []
        )
        targets = [leg.key, keys.transcript(leg.job, leg.leg, attempt)]
        stored: int | None = self._writes.script(
            "append", targets, leg.token, index, step.model_dump_json(), _json(patch), seconds, *shown
        )
        return stored

    def rewrite(self, leg: Lease, attempt: int, steps: Sequence[Step]) -> None:
        assert leg.leg
        targets = [leg.key, keys.transcript(leg.job, leg.leg, attempt)]
        self._writes.script("rewrite", targets, leg.token, *(step.model_dump_json() for step in steps))

    def delay(self, leg: Lease, why: str) -> None:
        self._writes.script("delay", [leg.key], leg.token, why)

    def describe(self, leg: Lease, field: Literal["retention", "effort"], value: str) -> None:
        self._writes.script("describe", [leg.key], leg.token, field, value)

    def finish(self, leg: Lease, ending: Ending, patch: Patch | None) -> None:
        summary = ending.failure or (f"exit {ending.result.exit_code}" if ending.result else "done")
        read = ending.verdict.consistency if ending.verdict else None
        record = (read.ballots, read.same) if read else ()
        self._writes.script(
            "finish", [leg.key], leg.token, ending.model_dump_json(), _json(patch), str(summary), *record
        )

    def recover(
        self,
        leg: Lease,
        ending: Ending | None,
        patch: Patch | None,
        *,
        model: str,
        queue: str,
        tokens_needed: int,
        nanodollars_needed: int = 0,
    ) -> Literal["queued", "children", "tokens", "dollars", "time", "stop"]:
        """With no `ending`, nothing changes, and the answer says what would."""
        stored, failure = (ending.model_dump_json(), str(ending.failure)) if ending else ("", "")
        arguments = (stored, _json(patch), model, queue, tokens_needed, failure)
        answer = self._writes.script("recover", [leg.key], leg.token, *arguments, nanodollars_needed)
        return answer.decode()  # type: ignore[no-any-return]


def _json(patch: Patch | None) -> str:
    return "" if patch is None else patch.model_dump_json()
