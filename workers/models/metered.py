"""The one place where requests are reserved and settled."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from council.records.attachment import Attachment
from council.records.transcript import Step
from council.records.usage import Usage
from workers.errors import AttemptFailed, ContextOverflow
from workers.models import tokens
from workers.models.exchange import Converted, Request, RequestFailed, RequestProgress, Send, presentable
from workers.models.failures.retries import Retries
from workers.models.interface import OUTPUT_FLOOR, Input, Meter, Reservation, ToolSpec
from workers.models.output_caps import OutputCaps

SMALL_MODEL_OUTPUT = 512
SMALL_MODEL_TEMPERATURE = 0.4


@dataclass
class Bill:
    """One reserved request. Its sender fills in `usage` if the provider reports it."""

    reservation: Reservation
    progress: RequestProgress
    usage: Usage | None = None

    def charge(self, *, cancelled: bool) -> Usage:
        """What is known of its cost, and the reservation in place of what is not."""
        if self.usage is not None:
            return self.usage
        if not self.progress.sent:
            return Usage()
        reserved, known = self.reservation, self.progress.so_far or Usage()
        rest = Usage(
            input=0 if self.progress.so_far else reserved.input, output=max(0, reserved.output - known.output)
        )
        total = known + (Usage(unconfirmed=rest.spent) if cancelled else rest)
        return total.model_copy(update={"requests": 1, "estimated": True})


@dataclass
class MeteredModel:
    """The `Model` of a real attempt. Each request is reserved, sent, settled and if need be retried."""

    name: str
    context: int
    whole_file: bool
    caps: OutputCaps
    patience_seconds: float
    send: Send
    cost: Callable[[Usage], float | None]
    meter: Meter
    keys: frozenset[str] = field(repr=False)
    slot: AbstractAsyncContextManager[None]
    """Held for each request, before anything is reserved for it."""
    small: bool
    """It is kept short and close to its likeliest words."""
    effort: str | None = None
    media: Mapping[Attachment, bytes] = field(default_factory=dict, repr=False)
    _counted_tools: tuple[ToolSpec, ...] = field(default=(), init=False)
    _converted: Converted = field(default_factory=dict, init=False, repr=False)

    async def is_nearly_spent(self, steps: Sequence[Step], tools: Sequence[ToolSpec]) -> bool:
        now = tokens.input_size(steps, self._uncounted(steps, tools), self.name)
        added, reply = tokens.growth(steps)
        both = Input(now.bound, 2 * now.likely + added + reply)
        return not await self.meter.affords(both, reply, added + reply)

    async def reply(
        self,
        steps: Sequence[Step],
        tools: Sequence[ToolSpec] = (),
        *,
        schema: dict[str, Any] | None = None,
        seed: int | None = None,
        more_than: int | None = None,
    ) -> Step:
        most = max(self.context - tokens.input_estimate(steps, self._uncounted(steps, tools)), OUTPUT_FLOOR)
        if self.small and not self.caps.chosen:
            most = min(most, _room_to_repeat(steps))
        temperature = SMALL_MODEL_TEMPERATURE if self.small else None
        schema = schema if self.whole_file else None
        request = Request(steps, tools, most, schema, seed, temperature, self._converted, media=self.media)
        floor = more_than + 1 if more_than else OUTPUT_FLOOR
        if more_than:
            self.caps.raise_above(more_than)
        retries, send = self.retries(), partial(self._metered, request, floor)
        try:
            step = await retries.run(partial(self.caps.send_within_limit, send, min(most, self.caps.usual)))
        except RequestFailed as failed:
            tried = f" (tried {retries.failures} times)" if retries.failures > 1 else ""
            message = presentable(f"{self.name}{tried}: {failed.message}", self.keys)
            raise (
                ContextOverflow(message) if failed.overflowed else AttemptFailed(failed.failure, message)
            ) from None
        self._counted_tools = tuple(tools) if step.input_tokens is not None else ()
        return step

    def retries(self) -> Retries:
        return Retries(self.meter, self.patience_seconds, self.keys, has_paid_work=self.meter.has_paid_work)

    @asynccontextmanager
    async def reserved(
        self, size: Input, cap: int, progress: RequestProgress, floor: int = OUTPUT_FLOOR
    ) -> AsyncIterator[Bill]:
        """Reserve one request, and settle it however it ends."""
        bill, cancelled = Bill(await self.meter.reserve(size, cap, floor), progress), False
        try:
            yield bill
        except RequestFailed as failed:
            bill.usage = failed.usage or bill.usage
            raise
        except asyncio.CancelledError:
            cancelled = True
            raise
        finally:
            if (usage := bill.charge(cancelled=cancelled)).requests:
                usage = usage.model_copy(update={"cost_usd": self.cost(usage)})
            await despite_cancellation(self.meter.settle(bill.reservation, usage))

    def _uncounted(self, steps: Sequence[Step], tools: Sequence[ToolSpec]) -> Sequence[ToolSpec]:
        counted = tuple(tools) == self._counted_tools and any(s.input_tokens is not None for s in steps)
        return () if counted else tools

    async def _metered(self, request: Request, floor: int, cap: int) -> Step:
        """`request.output_cap` is the most that could ever be asked for."""
        size = tokens.input_size(request.steps, self._uncounted(request.steps, request.tools), self.name)
        size = replace(size, bound=size.bound + (tokens.json_bytes(request.schema) if request.schema else 0))
        async with self.slot, self.reserved(size, cap, RequestProgress(), floor) as bill:
            sent = bill.reservation.output
            response = await self.send(replace(request, output_cap=sent, progress=bill.progress))
            bill.usage = response.usage
        step, usage = response.step, response.usage
        if usage is None:
            self.caps.lower_for_want_of_usage()
        # A reply that stops well short of its cap has met a limit of the server's own.
        hit_cap = step.cut_off and (step.output_tokens or sent) >= 0.9 * sent
        can_rise = sent < min(request.output_cap, self.caps.most)
        return step.model_copy(
            update={
                "starved": step.cut_off and sent < cap,
                "output_cap": sent if hit_cap and can_rise else None,
                "cached_tokens": usage.cache_read + usage.cache_write if usage else 0,
                "context": self.context,
            }
        )


def _room_to_repeat(steps: Sequence[Step]) -> int:
    """Output tokens enough to send back every file that a prompt showed."""
    longest = max((len(step.text.encode()) for step in steps if step.shown_files), default=0)
    return SMALL_MODEL_OUTPUT + longest // tokens.TYPICAL_BYTES_PER_TOKEN


async def despite_cancellation(work: Awaitable[None]) -> None:
    """Finish `work` even if cancelled, so that a leg's usage is settled first. A shield would not wait."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    task.result()
    if cancelled:
        raise cancelled
