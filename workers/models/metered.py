"""The one place where requests are reserved, settled and retried."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exponential_jitter

from council.records.transcript import Step
from council.records.usage import Usage
from workers.errors import AttemptFailed
from workers.models import tokens
from workers.models.exchange import Request, RequestFailed, Send, presentable
from workers.models.interface import OUTPUT_FLOOR, Meter, ToolSpec
from workers.models.output_caps import OutputCaps

Sent = TypeVar("Sent")
Got = TypeVar("Got")

TRIES = 4
RETRY_SECONDS = 10
"""How long after the first failure a retry may start, unless Retry-After asks for more."""
LONGEST_RETRY_AFTER = 300
"""Past this the attempt fails, so that the main model can take over."""
BACKOFF = wait_exponential_jitter(0.5, jitter=0.25)
SMALL_MODEL_OUTPUT = 512
SMALL_MODEL_TEMPERATURE = 0.4


@dataclass
class MeteredModel:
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
    _counted_tools: tuple[ToolSpec, ...] = field(default=(), init=False)

    def input_bound(self, steps: Sequence[Step], tools: Sequence[ToolSpec] = ()) -> int:
        return tokens.input_bound(steps, self._uncounted(steps, tools))

    async def reply(
        self,
        steps: Sequence[Step],
        tools: Sequence[ToolSpec] = (),
        *,
        output_cap: int | None = None,
        schema: dict[str, Any] | None = None,
        seed: int | None = None,
    ) -> Step:
        room = max(self.context - tokens.input_estimate(steps, self._uncounted(steps, tools)), OUTPUT_FLOOR)
        cap = min(output_cap or room, self.caps.after(steps), room)
        if self.small and not self.caps.chosen:
            cap = min(cap, _room_to_repeat(steps))
        temperature = SMALL_MODEL_TEMPERATURE if self.small else None
        request = Request(steps, tools, cap, schema if self.whole_file else None, seed, temperature)
        retries = Retries(self.meter)
        try:
            step = await retries.run(self._in_turn, request)
        except RequestFailed as failed:
            tried = f" (tried {retries.failures} times)" if retries.failures > 1 else ""
            message = presentable(f"{self.name}{tried}: {failed.message}", self.keys)
            raise AttemptFailed(failed.failure, message) from None
        self._counted_tools = tuple(tools) if step.input_tokens is not None else ()
        return step

    def _uncounted(self, steps: Sequence[Step], tools: Sequence[ToolSpec]) -> Sequence[ToolSpec]:
        counted = tuple(tools) == self._counted_tools and any(s.input_tokens is not None for s in steps)
        return () if counted else tools

    async def _in_turn(self, request: Request) -> Step:
        async with self.slot:
            return await self._metered(request)

    async def _metered(self, request: Request) -> Step:
        bound = self.input_bound(request.steps, request.tools)
        bound += tokens.json_bytes(request.schema) if request.schema else 0
        reservation = await self.meter.reserve(bound, request.output_cap)
        usage = None
        try:
            response = await self.send(replace(request, output_cap=reservation.output))
            usage = response.usage
        except RequestFailed as failed:
            usage = failed.usage
            raise
        finally:
            if usage is None:
                usage = Usage(input=reservation.input, output=reservation.output, requests=1, estimated=True)
            if usage.requests:
                usage = usage.model_copy(update={"cost_usd": self.cost(usage)})
            await despite_cancellation(self.meter.settle(reservation, usage))
        starved = response.step.cut_off and reservation.output < request.output_cap
        return response.step.model_copy(update={"starved": starved})


def _room_to_repeat(steps: Sequence[Step]) -> int:
    """Output tokens enough to send back every file that a prompt showed."""
    longest = max((len(step.text.encode()) for step in steps if step.shown_files), default=0)
    return SMALL_MODEL_OUTPUT + longest // tokens.TYPICAL_BYTES_PER_TOKEN


class Retries:
    """The retries of one reply. Their clock starts at the first failure, which may end a long stream."""

    def __init__(self, meter: Meter) -> None:
        self.failures = 0
        self._meter = meter
        self._deadline: float | None = None
        self._latest: RequestFailed

    async def run(self, send: Callable[[Sent], Awaitable[Got]], request: Sent) -> Got:
        retrying = AsyncRetrying(
            retry=retry_if_exception(self._transient),
            wait=self._delay,
            stop=self._spent,
            sleep=self._sleep,
            reraise=True,
        )
        return await retrying(send, request)

    def _transient(self, error: BaseException) -> bool:
        if not isinstance(error, RequestFailed):
            return False
        self.failures += 1
        self._latest = error
        self._deadline = self._deadline or time.monotonic() + RETRY_SECONDS
        return error.transient

    def _delay(self, state: RetryCallState) -> float:
        return max(BACKOFF(state), self._latest.retry_after or 0)

    def _spent(self, state: RetryCallState) -> bool:
        if self.failures >= TRIES:
            return True
        if self._latest.retry_after is not None:
            return self._latest.retry_after > LONGEST_RETRY_AFTER
        return time.monotonic() + state.upcoming_sleep > (self._deadline or 0)

    async def _sleep(self, seconds: float) -> None:
        if self._latest.rate_limited:
            await self._meter.slow_down(float(seconds))
        await asyncio.sleep(seconds)


async def despite_cancellation(work: Awaitable[None]) -> None:
    """Unlike a bare shield this waits, so that a cancelled leg reports its usage after it is settled."""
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
