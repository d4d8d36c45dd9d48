"""The budget, request by request."""

from typing import Literal

from council.records.usage import Quote, Usage, nanodollars
from council.store.connection import Connection
from council.store.leases import Lease


class Ledger:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def reserve(
        self,
        lease: Lease,
        request_id: str,
        *,
        tokens_in: int,
        cap: int,
        floor: int,
        model: str,
        limit: int = 0,
        quote: Quote | None = None,
    ) -> tuple[Literal["granted", "wait", "short", "usd_short", "late", "stop"], int]:
        """With the answer comes the output cap, the milliseconds to wait, or the amount available.

        Under a budget in dollars, nothing is granted without a quote.
        """
        answer, amount = self._redis.script(
            "reserve",
            [lease.key],
            lease.token,
            request_id,
            tokens_in,
            cap,
            floor,
            model,
            limit,
            *(quote or ()),
        )
        return answer.decode(), amount

    def settle(self, lease: Lease, request_id: str, usage: Usage) -> None:
        cost = "" if usage.cost_usd is None else nanodollars(usage.cost_usd)
        self._redis.script("settle", [lease.key], lease.token, request_id, usage.model_dump_json(), cost)

    def available(self, lease: Lease) -> int | None:
        tokens: int | None = self._redis.script("available", [lease.key])[0]
        return tokens

    def available_nanodollars(self, lease: Lease) -> int | None:
        amount: int | None = self._redis.script("available", [lease.key])[1]
        return amount

    def cool_down(self, model: str, seconds: float) -> None:
        self._redis.script("cool_down", [], model, max(1, int(seconds * 1000)))
