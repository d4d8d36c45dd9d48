"""An attempt's requests, reserved against the job's budget and the fleet's limits on its model."""

import asyncio
import random
import secrets
import time
from collections.abc import Awaitable, Callable

from council.records.failure import Failure
from council.records.usage import NANODOLLARS, Quote, Usage
from council.store.leases import Lease
from workers.errors import LATE, STOPPED, AttemptFailed
from workers.models.interface import OUTPUT_FLOOR, Input, Reservation
from workers.models.pricing import Quoter, tokens_for
from workers.models.tokens import TYPICAL_BYTES_PER_TOKEN
from workers.services import Services

_QUIET_SECONDS = 2
"""A shorter wait is not worth showing."""
_WAITS = {
    "wait": "waiting for its turn on the model",
    "crowded": "waiting for other requests to free their part of the budget",
}


class RedisMeter:
    """The `Meter` of a real attempt, kept by the job's ledger in Redis."""

    def __init__(
        self,
        services: Services,
        lease: Lease,
        model: str,
        max_requests: int | None,
        quoter: Quoter | None,
        can_recover: Callable[[int | None], Awaitable[bool]],
    ) -> None:
        """`can_recover` takes the tokens that a first request needs."""
        self._quoter, self._can_recover = quoter, can_recover
        self._services, self._lease = services, lease
        self._ledger = services.store.ledger
        # Each embedded environment has keys, and so rate limits, of its own.
        self._model = f"{services.pool}:{model}"
        self._max_requests = max_requests or 0
        self.has_paid_work = False
        self.first_request: int | None = None
        """The least that starting this attempt took, and so what starting another would."""

    async def reserve(self, size: Input, output_cap: int, floor: int = OUTPUT_FLOOR) -> Reservation:
        self.first_request = self.first_request or size.bound + OUTPUT_FLOOR
        request_id, quote = secrets.token_hex(8), self._quoter(size.bound) if self._quoter else None
        quiet_until = time.monotonic() + _QUIET_SECONDS
        while True:
            answer, amount = await self._ask(request_id, size, output_cap, floor, quote)
            if answer == "granted":
                return Reservation(request_id, size.bound, amount)
            if answer not in _WAITS:
                raise _refusal(answer, size.bound, floor, quote, amount)
            if time.monotonic() + amount / 1000 > quiet_until:
                quiet_until = float("inf")
                await self.show_delay(_WAITS[answer])
            await asyncio.sleep(amount / 1000 + random.uniform(0, 0.05))

    async def _ask(
        self, request_id: str, size: Input, output_cap: int, floor: int, quote: Quote | None
    ) -> tuple[str, int]:
        limits = {
            "tokens_in": size.bound,
            "likely": size.likely,
            "cap": output_cap,
            "floor": floor,
            "limit": self._max_requests,
        }
        asking = asyncio.ensure_future(
            self._services.call_store(
                self._ledger.reserve, self._lease, request_id, model=self._model, quote=quote, **limits
            )
        )
        try:
            return await asyncio.shield(asking)
        except asyncio.CancelledError:
            # Nothing was sent, so what Redis may just have granted must not be charged.
            await asking
            await self._services.call_store(self._ledger.settle, self._lease, request_id, Usage())
            raise

    async def settle(self, reservation: Reservation, usage: Usage) -> None:
        self.has_paid_work |= bool(usage.requests)
        await self._services.call_store(self._ledger.settle, self._lease, reservation.id, usage)

    async def affords(self, size: Input, output: int, turn: int) -> bool:
        needs = [(size.likely + output, size.bound + output, turn), (0, 0, 0)]
        if quote := self._quoter(size.bound) if self._quoter else None:
            # `likely` may cover several requests, and so be more than the bound of one.
            likely = quote.likely_input(size.likely, size.bound) * max(size.likely, size.bound) // size.bound
            spend = likely + output * quote.output_token
            needs[1] = (spend, quote.with_output(output), spend // 2)
        for exact in (False, True):
            rooms = await self._services.call_store(self._ledger.room, self._lease, exact=exact)
            if all(
                room is None or (spend <= room.to_spend and reserve + each * room.legs <= room.to_reserve)
                for room, (spend, reserve, each) in zip(rooms, needs, strict=True)
            ):
                return True
        return False

    async def uncounted_bytes(self) -> int | None:
        """The most text that a first request could hold: it is reserved by its bytes, and charged less."""
        rooms = await self._services.call_store(self._ledger.room, self._lease, exact=True)
        tokens, dollars = (
            room and max(0, min(room.to_reserve, TYPICAL_BYTES_PER_TOKEN * room.to_spend)) for room in rooms
        )
        return self.tighter(tokens, dollars, output_share=0)

    async def tokens_left(self) -> int | None:
        """The tokens that the leg may still spend, under the tighter budget. None is no limit."""
        rooms = await self._services.call_store(self._ledger.room, self._lease)
        tokens, dollars = (room and max(0, room.to_spend) for room in rooms)
        return self.tighter(tokens, dollars, output_share=0.1)

    def tighter(self, tokens: int | None, nanodollars: int | None, output_share: float) -> int | None:
        """The fewer of `tokens` and those that `nanodollars` buy."""
        if self._quoter is None or nanodollars is None:
            return tokens
        bought = tokens_for(nanodollars, self._quoter, output_share)
        return min((each for each in (tokens, bought) if each is not None), default=None)

    async def slow_down(self, seconds: float) -> None:
        await self._services.call_store(self._ledger.cool_down, self._model, seconds)

    async def show_delay(self, why: str) -> None:
        await self._services.call_store(self._services.store.legs.delay, self._lease, why)

    async def can_hand_over(self) -> bool:
        return await self._can_recover(self.first_request)


def _refusal(answer: str, tokens_in: int, floor: int, quote: Quote | None, left: int) -> AttemptFailed:
    if answer == "stop":
        return AttemptFailed(Failure.ABORT, STOPPED)
    if answer == "late":
        return AttemptFailed(Failure.TIMEOUT, LATE)
    if answer == "short":
        why = (
            f"Its next request could take {tokens_in + floor:,} tokens, and "
            f"{max(left, 0):,} were left for it. Raise --budget-tokens."
        )
    elif quote is None:
        why = "Its worker knows no price for its model, which --budget-usd needs."
    else:
        why = (
            f"Its next request could cost ${quote.with_output(floor) / NANODOLLARS:.4f}, and "
            f"${max(left, 0) / NANODOLLARS:.4f} was left for it. Raise --budget-usd."
        )
    return AttemptFailed(Failure.BUDGET, why, limit="spending")
