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
from council.store.deltas import delta_between
from council.store.leases import Lease
from council.store.stored_leg import StoredLeg
from council.store.write_log import WriteLog


class LegStore:
    """The operations on legs and their transcripts."""

    def __init__(self, connection: Connection, writes: WriteLog) -> None:
        self._redis, self._writes = connection, writes

    def get(self, job_id: str, leg_id: str) -> StoredLeg:
        if not (fields := self._writes.read("HGETALL", keys.leg(job_id, leg_id))):
            raise CouncilError(f"Job {job_id} has no leg {leg_id}. `council show {job_id}` lists its legs.")
        return StoredLeg(fields)

    def all(self, job_id: str) -> dict[str, StoredLeg]:
        ids = [each.decode() for each in self._writes.read("LRANGE", f"{keys.job(job_id)}:legs", 0, -1)]
        hashes = self._redis.batch([("HGETALL", keys.leg(job_id, each)) for each in ids])
        return {each: StoredLeg(fields) for each, fields in zip(ids, hashes, strict=True) if fields}

    def finished(self, job_id: str, leg_id: str) -> StoredLeg | None:
        fields = self._writes.read("HGETALL", keys.leg(job_id, leg_id))
        return StoredLeg(fields) if fields.get(b"state") == b"finished" else None

    def idle_among(self, legs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """The legs that nobody will work on: finished, or missing since Redis lost its last writes."""
        states = self._redis.batch([("HGET", keys.leg(*leg), "state") for leg in legs])
        return [leg for leg, state in zip(legs, states, strict=True) if state in (b"finished", None)]

    def is_under_way(self, job_id: str, leg_id: str) -> bool:
        """Whether a command has run for long enough to show that it can."""
        return bool(self._redis.call("HEXISTS", keys.leg(job_id, leg_id), "under_way:1"))

    def transcript(self, job_id: str, leg_id: str, attempt: int) -> list[Step]:
        steps = self._writes.read("LRANGE", keys.transcript(job_id, leg_id, attempt), 0, -1)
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
        """Journal and queue a leg, and return its state. `resuming` is a job in which it had stopped."""
        state = self._writes.script(
            "admit",
            **job.fence,
            leg=keys.leg(job.job, request.id),
            id=request.id,
            kind=request.kind,
            request=request.model_dump_json(),
            digest=digest,
            queue=queue,
            model=model or "",
            stopped=int(stopped),
            member=request.member.name if request.member and request.member.competes else "",
            skipped=json.dumps([skip.model_dump() for skip in skipped]),
            earlier=resuming or "",
            ahead_of=request.ahead_of,
        )
        return str(state, "ascii")

    def reuse(self, job: Lease, leg_id: str, earlier_job: str) -> None:
        leg, earlier = keys.leg(job.job, leg_id), keys.job(earlier_job)
        self._writes.script("reuse", **job.fence, leg=leg, earlier=earlier, id=leg_id)

    def stop(self, job: Lease, leg_id: str) -> None:
        self._writes.script("stop", **job.fence, leg=keys.leg(job.job, leg_id))

    def extend_plan(self, job: Lease, key: str, wanted: int, least: int) -> int:
        return int(self._writes.script("extend", **job.fence, key=key, wanted=wanted, least=least))

    def add_arbiters(self, job: Lease, key: str, count: int) -> bool:
        return bool(self._writes.script("add_arbiters", **job.fence, key=key, wanted=count))

    def drop_arbiters(self, job: Lease, key: str, count: int) -> None:
        self._writes.script("drop_arbiters", **job.fence, key=key, dropped=count)

    def remember(self, job: Lease, key: str, value: JsonValue) -> JsonValue:
        first: JsonValue = json.loads(
            self._writes.script("remember", **job.fence, key=key, value=json.dumps(value))
        )
        return first

    def annotate(self, job: Lease, leg_id: str, evidence: Evidence) -> None:
        leg, verified = keys.leg(job.job, leg_id), "" if evidence.verified is None else int(evidence.verified)
        stored = evidence.model_dump_json()
        self._writes.script("annotate", **job.fence, leg=leg, evidence=stored, verified=verified)

    # Under the leg's lease. A patch of None leaves the stored one.

    def append(
        self,
        leg: Lease,
        attempt: int,
        index: int,
        step: Step,
        patch: Patch | None,
        seconds: float,
        stored_patch: Patch | None = None,
    ) -> int | None:
        """Add a step. If Redis lacks earlier ones it adds nothing, and returns how many it has.

        `stored_patch` is the last that this lease has written. Only the difference from it is then sent.
        """
        assert leg.leg
        sent = _json(patch)
        if sent and stored_patch is not None:
            sent = delta_between(_json(stored_patch).encode(), sent.encode())
        shown = ", ".join(call.name for call in step.calls)[:80] or "reply"
        stored: int | None = self._writes.script(
            "append",
            **leg.fence,
            transcript=keys.transcript(leg.job, leg.leg, attempt),
            index=index,
            step=step.model_dump_json(),
            patch=sent,
            seconds=seconds,
            shown=shown if step.role == "assistant" else "",
        )
        return stored

    def rewrite(self, leg: Lease, attempt: int, steps: Sequence[Step]) -> None:
        assert leg.leg
        transcript, stored = keys.transcript(leg.job, leg.leg, attempt), [s.model_dump_json() for s in steps]
        self._writes.script("rewrite", **leg.fence, transcript=transcript, steps=stored)

    def delay(self, leg: Lease, why: str) -> None:
        self._writes.script("delay", **leg.fence, text=why)

    def describe(
        self, leg: Lease, field: Literal["retention", "effort", "under_way", "experiments"], value: str
    ) -> None:
        self._writes.script("describe", **leg.fence, field=field, value=value)

    def finish(self, leg: Lease, ending: Ending, patch: Patch | None) -> None:
        summary = ending.failure or (f"exit {ending.result.exit_code}" if ending.result else "done")
        read = ending.verdict.consistency if ending.verdict else None
        self._writes.script(
            "finish",
            **leg.fence,
            ending=ending.model_dump_json(),
            patch=_json(patch),
            summary=str(summary),
            ballots=read.ballots if read else "",
            same=read.same if read else "",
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
        """Queue a failed leg again on the main model. With no `ending`, only say whether it could be."""
        answer = self._writes.script(
            "recover",
            **leg.fence,
            ending=ending.model_dump_json() if ending else "",
            failure=str(ending.failure) if ending else "",
            patch=_json(patch),
            model=model,
            queue=queue,
            needed=tokens_needed,
            usd_needed=nanodollars_needed,
        )
        return answer.decode()  # type: ignore[no-any-return]


def _json(patch: Patch | None) -> str:
    return "" if patch is None else patch.model_dump_json()
