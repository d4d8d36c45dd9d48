"""A strategy's requests, answered from Redis where they are already there."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal, TypeVar
from weakref import WeakSet

from pydantic import JsonValue

from council.errors import CouncilError
from council.records.ballot import Consistency, Evidence
from council.records.base import FORMAT
from council.records.failure import Failure
from council.records.job import Gate, JobSpec, Replay
from council.records.leg import LegRequest
from council.records.models import ModelName
from council.records.result import Leg
from council.routing.chains import Pick
from council.routing.policy import Policy
from council.store.leases import Lease
from council.store.stored_leg import StoredLeg
from council.strategy.divergence import Asked, Diverged
from workers.coordinator.gates import Gates
from workers.coordinator.inbox import Inbox
from workers.coordinator.remarks import Remarks
from workers.dispatch import choose, queue_for
from workers.services import Services

T = TypeVar("T")

_LOOK_SECONDS = 0.1


class RedisJournal:
    """The `Journal` of a real job. It returns stored legs, reuses a replay's, and queues the rest."""

    def __init__(self, services: Services, inbox: Inbox, lease: Lease, spec: JobSpec) -> None:
        """Blocks while it reads what is already journalled."""
        self._services, self._inbox, self._lease, self._spec = services, inbox, lease, spec
        self._store = services.store
        self._journalled = self._store.legs.all(spec.id)
        self._earlier = self._legs_of(spec.replay) if spec.replay else {}
        self._gates = Gates(services, lease, self._store.gates.all(spec.replay.job) if spec.replay else [])
        self.has_timeouts = False
        """Whether any leg has run out of time."""
        self._asked = Asked()
        self._remarks = Remarks(spec.project) if spec.project else None
        self._admitting = asyncio.Lock()
        self._stopped: set[str] = set()
        self._reused: set[str] = set()
        self._under_way: set[str] = set()
        self._last_models: dict[str, str] = {}
        self._tasks: WeakSet[asyncio.Task[object]] = WeakSet()
        in_flight = sum(
            not leg.finished and leg.request.kind != "command" for leg in self._journalled.values()
        )
        self._slots = asyncio.Semaphore(spec.limits.max_concurrency - in_flight)

    async def leg(self, request: LegRequest) -> Leg:
        with self._gates.busy():
            leg = await self._finished(request)
        self.has_timeouts |= leg.failure is Failure.TIMEOUT
        if leg.reused_from:
            self._reused.add(leg.id)
        if leg.attempts:
            self._last_models[leg.id] = leg.attempts[-1].model
        if self._remarks and leg.result:
            for warning in self._remarks.on(request, leg):
                await self.say("warning", warning)
        return leg

    async def under_way(self, leg_id: str) -> None:
        # Under a deadline, the time that members get depends on how long the base took.
        if self._spec.limits.deadline or not self._spec.has_shortcuts:
            await asyncio.Future()
        while leg_id not in self._under_way:
            await asyncio.sleep(_LOOK_SECONDS)
            if await self._services.call_store(self._store.legs.is_under_way, self._spec.id, leg_id):
                self._under_way.add(leg_id)

    async def approval(self, gate: Gate) -> bool:
        self._tasks.add(asyncio.current_task())  # type: ignore[arg-type]
        return await self._gates.wait_at(gate)

    async def stop(self, leg_id: str) -> None:
        self._stopped.add(leg_id)
        await self._call(self._store.legs.stop, self._lease, leg_id)

    async def extend_plan(self, key: str, wanted: int, least: int) -> int:
        return await self._call(self._store.legs.extend_plan, self._lease, key, wanted, least)

    async def add_arbiters(self, key: str, count: int) -> bool:
        return await self._call(self._store.legs.add_arbiters, self._lease, key, count)

    async def drop_arbiters(self, key: str, count: int) -> None:
        await self._call(self._store.legs.drop_arbiters, self._lease, key, count)

    async def remember(self, key: str, value: JsonValue) -> JsonValue:
        return await self._call(self._store.legs.remember, self._lease, key, value)

    async def consistency(self) -> dict[str, Consistency]:
        return await self._call(self._store.fleet.consistency)

    async def _finished(self, request: LegRequest) -> Leg:
        if task := asyncio.current_task():
            self._tasks.add(task)
        digest, journalled = request.digest, self._journalled.pop(request.id, None)
        changed = journalled is not None and not journalled.answers(request, digest)
        with self._across_upgrades():
            self._asked.add(request.id, changed=changed)
        if journalled and journalled.finished:
            return journalled.view()
        if not journalled and self._spec.replay and self._is_reusable(request, digest):
            await self._services.call_store(
                self._store.legs.reuse, self._lease, request.id, self._spec.replay.source_of(request.id)
            )
            return (await self._load(request.id)).view()

        needs_slot = request.kind != "command"
        if needs_slot and not journalled:
            await self._slots.acquire()
        try:
            return await self._run(request, digest)
        finally:
            if needs_slot:
                self._slots.release()

    async def annotate(self, leg_id: str, evidence: Evidence) -> None:
        await self._call(self._store.legs.annotate, self._lease, leg_id, evidence)

    async def say(self, kind: Literal["note", "warning"], text: str) -> None:
        await self._call(self._store.jobs.say, self._lease, kind, text)

    def check_all_asked_for(self) -> None:
        finished = [leg.request for leg in self._journalled.values() if leg.finished]
        with self._across_upgrades():
            self._asked.check_covers(finished, self._stopped)

    def close(self) -> None:
        """End whatever the strategy left waiting for a leg."""
        for task in self._tasks:
            task.cancel()

    def _legs_of(self, replay: Replay) -> dict[str, StoredLeg]:
        jobs = {replay.job, *replay.sources.values()}
        stored = ((job, *each) for job in jobs for each in self._store.legs.all(job).items())
        return {leg_id: leg for job, leg_id, leg in stored if replay.source_of(leg_id) == job}

    def _is_reusable(self, request: LegRequest, digest: str) -> bool:
        assert self._spec.replay
        return request.id not in self._spec.replay.legs and self._was_asked_before(request, digest)

    def _job_to_resume(self, request: LegRequest, digest: str) -> str | None:
        replay = self._spec.replay
        goes_on = replay and request.id in replay.resumed and self._was_asked_before(request, digest)
        return replay.source_of(request.id) if replay and goes_on else None

    def _was_asked_before(self, request: LegRequest, digest: str) -> bool:
        if request.continues and request.continues not in self._reused:
            return False
        earlier = self._earlier.get(request.id)
        return bool(earlier and earlier.answers(request, digest))

    @contextmanager
    def _across_upgrades(self) -> Iterator[None]:
        """Advise a replay if a job that an earlier release began diverges: its strategy is not at fault."""
        try:
            yield
        except Diverged:
            if self._spec.format == FORMAT:
                raise
            raise CouncilError(
                "An earlier council began this job, and chose by other rules. Its work is kept: "
                f"`council replay {self._spec.id}` goes on with it under today's."
            ) from None

    def _chain(self, request: LegRequest) -> tuple[str, ...]:
        replay = self._spec.replay
        if replay and (instead := replay.legs.get(request.id)):
            chain = replay.chain or (instead,)
            if any(ModelName.parse(model).plain not in request.tried for model in chain):
                return chain
        # A conversation stays on the model that it was last on, which may be the main one.
        if last := self._last_models.get(request.continues or ""):
            return (last,)
        return request.member.models if request.member else ()

    async def _choose(self, request: LegRequest) -> Pick:
        chain = self._chain(request)
        if len(chain) < 2:
            return Pick(chain[0] if chain else None)
        chosen = await choose(self._services, self._spec, chain, tried=request.tried, member=request.member)
        # With none left, the leg waits for a worker that has the key, or is refused by one.
        permitted = Policy(self._spec.max_retention, self._spec.models).permitted(chain)
        return chosen if chosen.model else Pick((permitted or chain)[0])

    async def _admit(self, request: LegRequest, digest: str) -> tuple[str, str]:
        """Returns the leg's state and its queue."""
        async with self._admitting:  # One at a time, so that legs are listed in the order asked for.
            model, skipped = await self._choose(request)
            queue = queue_for(self._spec.pool, request.member, model)
            admit = partial(
                self._store.legs.admit,
                stopped=request.id in self._stopped,
                skipped=skipped,
                resuming=self._job_to_resume(request, digest),
            )
            return await self._services.call_store(admit, self._lease, request, digest, queue, model), queue

    async def _run(self, request: LegRequest, digest: str) -> Leg:
        call_store, legs = self._services.call_store, self._store.legs
        # More than once only if Redis came back without its last writes.
        while True:
            with self._inbox.watching(self._spec.id, request.id) as idle:
                state, queue = await self._admit(request, digest)
                if request.id in self._stopped:  # The order may have come while it was being admitted.
                    await self.stop(request.id)
                elif state == "queued":
                    self._services.nudge(queue)
                if state != "finished":
                    await idle.wait()
            if leg := await call_store(legs.finished, self._spec.id, request.id):
                return leg.view()

    async def _call(self, method: Callable[..., T], *arguments: object) -> T:
        with self._gates.busy():
            return await self._services.call_store(method, *arguments)

    async def _load(self, leg_id: str) -> StoredLeg:
        return await self._services.call_store(self._store.legs.get, self._spec.id, leg_id)
