"""The budget, request by request."""

from typing import Literal, NamedTuple

from council.records.usage import Quote, Usage, nanodollars
from council.store.connection import Connection
from council.store.leases import Lease
from council.store.write_log import LoggedWrite, WriteLog


class Room(NamedTuple):
    """What one of a job's budgets still allows a leg."""

    to_spend: int
    to_reserve: int
    legs: int
    """How many share what there is to reserve."""


class Ledger:
    """Reserves each request's worst case against its job's budget, and settles it afterwards."""

    def __init__(self, connection: Connection, writes: WriteLog) -> None:
        self._redis, self._writes = connection, writes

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
        likely: int | None = None,
    ) -> tuple[Literal["granted", "wait", "crowded", "short", "usd_short", "late", "stop"], int]:
        """Ask to send a request. With the answer comes the output cap, the ms to wait, or what is left.

        `likely` is how much of `tokens_in` will probably be charged; by default, all of it.
        Under a budget in dollars, nothing is granted without a quote.
        """
        likely = tokens_in if likely is None else likely
        granted = {**lease.fence, "id": request_id, "model": model}

        def redo(reply: tuple[bytes, int]) -> LoggedWrite | None:
            answer, output = reply
            amounts = {"input": tokens_in, "output": output, "usd": quote.with_output(output) if quote else 0}
            restore = LoggedWrite("restore_reservation", {**granted, **amounts, "settled": 0})
            return restore if answer == b"granted" else None

        answer, amount = self._writes.script(
            "reserve",
            redo,
            **granted,
            input=tokens_in,
            likely_input=likely,
            output=cap,
            floor=floor,
            limit=limit,
            usd_input=quote.whole_input if quote else "",
            usd_likely=quote.likely_input(likely, tokens_in) if quote else "",
            usd_each=quote.output_token if quote else "",
        )
        return answer.decode(), amount

    def settle(self, lease: Lease, request_id: str, usage: Usage) -> None:
        usd = "" if usage.cost_usd is None or usage.unconfirmed else nanodollars(usage.cost_usd)
        self._writes.script("settle", **lease.fence, id=request_id, usage=usage.model_dump_json(), usd=usd)

    def room(self, lease: Lease, *, exact: bool = False) -> tuple[Room | None, Room | None]:
        """What a leg's budgets still allow.

        In tokens and in nanodollars; None is no limit. `to_reserve` may be too low unless `exact`.
        """
        tokens, most_tokens, dollars, most_dollars, legs = self._redis.script(
            "available", leg=lease.key, exact=int(exact), **self._writes.reader
        )
        return (
            None if tokens is None else Room(tokens, most_tokens, legs),
            None if dollars is None else Room(dollars, most_dollars, legs),
        )

    def cool_down(self, model: str, seconds: float) -> None:
        self._redis.script("cool_down", model=model, ms=max(1, int(seconds * 1000)))
