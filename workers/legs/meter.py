"""An attempt's requests, reserved against the job's budget and the fleet's limits on its model."""

import asyncio
import random
import secrets

from council.records.failure import Failure
from council.records.usage import NANODOLLARS, Quote, Usage
from council.store.leases import Lease
from workers.errors import LATE, AttemptFailed
from workers.legs.pricing import Quoter, tokens_for
from workers.models.interface import OUTPUT_FLOOR, Reservation
from workers.services import Services


class RedisMeter:
    def __init__(
        self,
        services: Services,
        lease: Lease,
        model: str,
        max_requests: int | None,
        quoter: Quoter | None = None,
    ) -> None:
        self._quoter = quoter
        self._services, self._lease = services, lease
        self._ledger = services.store.ledger
        # Each embedded environment has keys, and so rate limits, of its own.
        self._model = f"{services.pool}:{model}"
        self._max_requests = max_requests or 0
        self._in_flight = 0
        self.first_request: int | None = None
        """The least that starting this attempt took, and so what starting another would."""

    async def reserve(self, input_bound: int, output_cap: int) -> Reservation:
        self.first_request = self.first_request or input_bound + OUTPUT_FLOOR
        request_id, quote = secrets.token_hex(8), self._quoter(input_bound) if self._quoter else None
        while True:
            others = self._in_flight
            answer, amount = await self._ask(request_id, input_bound, output_cap, quote)
            if answer == "granted":
                self._in_flight += 1
                return Reservation(request_id, input_bound, amount)
            if answer == "stop":
                raise AttemptFailed(Failure.ABORT, "It was stopped.")
            if answer == "late":
                raise AttemptFailed(Failure.TIMEOUT, LATE)
            # What this leg's other requests reserved, they will mostly give back.
            if answer != "wait" and not (others or self._in_flight):
                raise (
                    _out_of_tokens(input_bound, amount)
                    if answer == "short"
                    else _out_of_dollars(quote, amount)
                )
            seconds = amount / 1000 if answer == "wait" else 0.05
            await asyncio.sleep(seconds + random.uniform(0, 0.05))

    async def _ask(
        self, request_id: str, input_bound: int, output_cap: int, quote: Quote | None
    ) -> tuple[str, int]:
        limits = {
            "tokens_in": input_bound,
            "cap": output_cap,
            "floor": OUTPUT_FLOOR,
            "limit": self._max_requests,
        }
        asking = asyncio.ensure_future(
            self._services.patiently(
                self._ledger.reserve, self._lease, request_id, model=self._model, quote=quote, **limits
            )
        )
        try:
            return await asyncio.shield(asking)
        except asyncio.CancelledError:
            # Nothing was sent, so what Redis may just have granted must not be charged.
            await asking
            await self._services.patiently(self._ledger.settle, self._lease, request_id, Usage())
            raise

    async def settle(self, reservation: Reservation, usage: Usage) -> None:
        try:
            await self._services.patiently(self._ledger.settle, self._lease, reservation.id, usage)
        finally:
            self._in_flight -= 1

    async def tokens_left(self) -> int | None:
        """Of whichever budget is the tighter. None is no limit."""
        patiently = self._services.patiently
        tokens = await patiently(self._ledger.available, self._lease)
        dollars = await patiently(self._ledger.available_nanodollars, self._lease) if self._quoter else None
        return self.tighter(tokens, dollars, output_share=0.1)

    def tighter(self, tokens: int | None, nanodollars: int | None, output_share: float) -> int | None:
        """The fewer of `tokens` and those that `nanodollars` buy."""
        if self._quoter is None or nanodollars is None:
            return tokens
        bought = tokens_for(nanodollars, self._quoter, output_share)
        return min((each for each in (tokens, bought) if each is not None), default=None)

    async def slow_down(self, seconds: float) -> None:
        await self._services.patiently(self._ledger.cool_down, self._model, seconds)


def _out_of_tokens(input_bound: int, left: int) -> AttemptFailed:
    return AttemptFailed(
        Failure.BUDGET,
        f"Its next request could take {input_bound + OUTPUT_FLOOR:,} tokens, and "
        f"{max(left, 0):,} were left for it. Raise --budget-tokens.",
    )


def _out_of_dollars(quote: Quote | None, left: int) -> AttemptFailed:
    if quote is None:
        return AttemptFailed(
            Failure.BUDGET, "Its worker knows no price for its model, which --budget-usd needs."
        )
    return AttemptFailed(
        Failure.BUDGET,
        f"Its next request could cost ${quote.with_output(OUTPUT_FLOOR) / NANODOLLARS:.4f}, and "
        f"${max(left, 0) / NANODOLLARS:.4f} was left for it. Raise --budget-usd.",
    )
