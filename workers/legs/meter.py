"""An attempt's requests, reserved against the job's budget and the fleet's limits on its model."""

import asyncio
import random
import secrets

from council.records.failure import Failure
from council.records.usage import Usage
from council.store.leases import Lease
from workers.errors import AttemptFailed
from workers.models.interface import OUTPUT_FLOOR, Reservation
from workers.services import Services


class RedisMeter:
    def __init__(self, services: Services, lease: Lease, model: str, max_requests: int | None) -> None:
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
        request_id = secrets.token_hex(8)
        while True:
            others = self._in_flight
            answer, amount = await self._ask(request_id, input_bound, output_cap)
            if answer == "granted":
                self._in_flight += 1
                return Reservation(request_id, input_bound, amount)
            if answer == "stop":
                raise AttemptFailed(Failure.ABORT, "It was stopped.")
            # What this leg's other requests reserved, they will mostly give back.
            if answer == "short" and not (others or self._in_flight):
                raise AttemptFailed(
                    Failure.BUDGET,
                    f"Its next request could take {input_bound + OUTPUT_FLOOR:,} tokens, and "
                    f"{max(amount, 0):,} were left for it. Raise --budget-tokens.",
                )
            seconds = amount / 1000 if answer == "wait" else 0.05
            await asyncio.sleep(seconds + random.uniform(0, 0.05))

    async def _ask(self, request_id: str, input_bound: int, output_cap: int) -> tuple[str, int]:
        limits = {
            "tokens_in": input_bound,
            "cap": output_cap,
            "floor": OUTPUT_FLOOR,
            "limit": self._max_requests,
        }
        asking = asyncio.ensure_future(
            self._services.patiently(
                self._ledger.reserve, self._lease, request_id, model=self._model, **limits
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

    async def slow_down(self, seconds: float) -> None:
        await self._services.patiently(self._ledger.cool_down, self._model, seconds)
