"""How long one reply is tried for. Providers fail in spells, and a leg that gives up has been paid for."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential_jitter

from workers import clock
from workers.models.exchange import RequestFailed, presentable
from workers.models.interface import Meter

T = TypeVar("T")

BACKOFF = wait_exponential_jitter(0.5, max=15, jitter=0.25)
# As shares of the `patience_seconds` setting.
FIRST_REQUEST = 1 / 20
HAND_OVER = 1 / 10
AFTER_LOST_TRIES = (0, 0, 1 / 40, 1 / 10, 1 / 2)
"""The least wait once so many tries have been paid for. One that is billed in part counts in part."""
COSTLY_TRIES = len(AFTER_LOST_TRIES)
_TOKENS_A_TRY = 10_000


class Retries:
    """The tries of one reply. Their clock starts at the first failure, which may end a long stream."""

    def __init__(self, meter: Meter, patience: float, keys: Iterable[str], *, has_paid_work: bool) -> None:
        self.failures = 0
        self._meter, self._patience, self._keys = meter, patience, keys
        self._limit = patience if has_paid_work else patience * FIRST_REQUEST
        self._began: float | None = None
        self._queued = self._lost = 0.0
        self._latest: RequestFailed

    async def run(self, send: Callable[[], Awaitable[T]]) -> T:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(RequestFailed), wait=self._delay, sleep=self._wait_or_give_up
        )
        return await retrying(send)

    def _delay(self, state: RetryCallState) -> float:
        assert state.outcome
        failed = state.outcome.exception()
        assert isinstance(failed, RequestFailed)
        self._latest, self._began = failed, self._began or clock.now()
        self.failures += 1
        lost_before = int(self._lost)
        self._lost += 1 if failed.usage is None else min(1, failed.usage.spent / _TOKENS_A_TRY)
        if self._is_queued:
            return max(failed.retry_after or 0, min(BACKOFF(state), 1))
        is_another = lost_before < int(self._lost) < COSTLY_TRIES
        least = self._limit * AFTER_LOST_TRIES[int(self._lost)] if is_another else 0
        return max(min(BACKOFF(state), self._limit / 4), least, failed.retry_after or 0)

    async def _wait_or_give_up(self, seconds: float) -> None:
        failed, waited = self._latest, clock.now() - (self._began or 0)
        if not failed.transient or self._lost >= COSTLY_TRIES:
            raise failed
        if await self._is_too_long(waited, seconds):
            if waited >= 1:
                failed.message = f"gave up after {waited:.0f} s (see patience_seconds): {failed.message}"
            raise failed
        if failed.rate_limited:
            await self._meter.slow_down(float(seconds))
        why = presentable(failed.message, self._keys)[:200]
        await self._meter.show_delay(f"trying again in {seconds:.0f} s, having waited {waited:.0f} s: {why}")
        began = clock.now()
        await asyncio.sleep(seconds)
        self._queued += clock.now() - began if self._is_queued else 0

    @property
    def _is_queued(self) -> bool:
        """Whether a rate limit said when to come back. Such a wait is bounded by the leg's own time."""
        return self._latest.rate_limited and self._latest.retry_after is not None

    async def _is_too_long(self, waited: float, more: float) -> bool:
        if self._is_queued:
            return more > self._patience or (waited > self._patience and await self._meter.can_hand_over())
        waited -= self._queued
        if waited + (self._latest.retry_after or 0) >= self._limit:
            return True
        is_due = waited + more >= self._patience * HAND_OVER and self._latest.failure.recoverable
        return is_due and await self._meter.can_hand_over()
