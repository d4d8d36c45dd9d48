"""An attempt's conversations, stored step by step so that another worker can go on from any of them."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from council.records.project import Patch
from council.records.transcript import Step
from council.store.stored_leg import StoredLeg
from workers import clock
from workers.active_lease import ActiveLease, HandOver
from workers.legs.meter import RedisMeter
from workers.services import Services


class Recorder:
    """Writes an attempt's steps to Redis. An arbiter has several conversations, and a member one."""

    def __init__(
        self,
        services: Services,
        active: ActiveLease,
        leg: StoredLeg,
        stored: list[Step],
        meter: RedisMeter | None,
        *,
        deltas: bool,
    ) -> None:
        """With `deltas`, each patch after the first is stored as its difference from the one before."""
        self.meter = meter
        self._services, self._active, self._attempt = services, active, leg.attempt
        self._stored = stored
        self._patch = leg.patch
        self._deltas = deltas
        self._written: Patch | None = None
        """The patch that Redis is known to hold, if the next may be a delta from it."""
        self._writing = asyncio.Lock()
        # The clock stood still while no worker had the leg.
        self._started = clock.now() - leg.seconds

    def conversation(self, name: str = "", inherited: Sequence[Step] = ()) -> "StoredConversation":
        return StoredConversation(
            self, name, [*inherited, *(step for step in self._stored if step.conversation == name)]
        )

    def count_in(self, name: str, first: int) -> int:
        """How many of the first so many steps belong to this conversation."""
        return sum(step.conversation == name for step in self._stored[:first])

    async def write(self, step: Step, patch: Patch | None) -> Step:
        """Store a step, and return it as stored."""
        async with self._writing:
            changed = None if patch == self._patch else patch
            if changed is not None:
                digest = hashlib.sha256(changed.text.encode()).hexdigest()[:16]
                step = step.model_copy(update={"new_tree": digest})
            await self._store(step, changed)
            self._stored.append(step)
            self._patch = self._patch if patch is None else patch
        if step.role in ("assistant", "tool"):
            self._active.progressed.set()
        if self._active.draining and not step.is_final_reply:
            raise HandOver
        return step

    async def _store(self, step: Step, patch: Patch | None) -> None:
        """Append the step, after any earlier ones that Redis has lost and the log of writes lacks."""
        services, lease = self._services, self._active.lease
        steps, index = [*self._stored, step], len(self._stored)
        # Forgotten until the write is known to have gone through, as it may be cancelled.
        written, self._written = self._written, None
        while index < len(steps):
            seconds = clock.now() - self._started
            its_patch = patch if index == len(self._stored) else None
            kept = await services.call_store(
                services.store.legs.append,
                lease,
                self._attempt,
                index,
                steps[index],
                its_patch,
                seconds,
                written,
            )
            if kept is None:
                index += 1
            else:
                index, patch, written = kept, self._patch if patch is None else patch, None
        if self._deltas:
            self._written = written if patch is None else patch

    async def tokens_left(self) -> int | None:
        return await self.meter.tokens_left() if self.meter else None


@dataclass
class StoredConversation:
    """One of those conversations, as the `Transcript` that the loop works on."""

    recorder: Recorder
    name: str
    steps: list[Step]

    async def append(self, step: Step, patch: Patch | None = None) -> None:
        step = step.model_copy(update={"conversation": self.name})
        self.steps.append(await self.recorder.write(step, patch))

    async def tokens_left(self) -> int | None:
        return await self.recorder.tokens_left()
