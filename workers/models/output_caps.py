"""How many output tokens to ask for. Thinking counts against the cap, and a cut-off reply is paid for."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from workers.models.exchange import RequestFailed

T = TypeVar("T")

USUAL = 32_000
AT_HIGH_EFFORT = 64_000
HIGHEST = 128_000
WITHOUT_USAGE = 8000
_LEAST_ON_REFUSAL = 1024
_ABOUT_THE_CAP = re.compile(r"(?i)max\w*[ _]?(?:new|output|completion)?[ _]?tokens|(?:in|for) the completion")


@dataclass
class OutputCaps:
    """One attempt's caps on one model."""

    usual: int
    most: int
    chosen: bool = False
    """The user set `max_output`."""
    _was_raised: bool = False

    @classmethod
    def of(cls, effort: str | None, max_output: int | None, known_limit: int | None) -> "OutputCaps":
        if max_output:
            return cls(max_output, max_output, chosen=True)
        return cls(AT_HIGH_EFFORT if effort in ("high", "xhigh", "max") else USUAL, known_limit or HIGHEST)

    def raise_above(self, too_low: int) -> None:
        self.usual, self._was_raised = max(self.usual, 2 * too_low), True

    def lower_for_want_of_usage(self) -> None:
        """Lower the cap for a server that reports no usage, and so is charged all of it."""
        if not (self.chosen or self._was_raised):
            self.usual = min(self.usual, WITHOUT_USAGE)

    async def send_within_limit(self, send: Callable[[int], Awaitable[T]], wanted: int) -> T:
        """Call `send` with the cap that is wanted, and with lower ones while the server refuses it."""
        while True:
            cap = min(wanted, self.most)
            try:
                return await send(cap)
            except RequestFailed as refusal:
                if not self._lower_to_suit(refusal, cap):
                    raise

    def _lower_to_suit(self, refusal: RequestFailed, cap: int) -> bool:
        """Whether the server refused `cap`, at no cost, and a lower one is worth trying.

        No table has every model's limit, but servers name it when they refuse.
        """
        is_free = refusal.usage is not None and not refusal.usage.requests
        if refusal.transient or not is_free or cap <= _LEAST_ON_REFUSAL:
            return False
        if not _ABOUT_THE_CAP.search(refusal.message):
            return False
        numbers = [
            int(each.replace(",", ""))
            for each in re.findall(r"(?<![\w-])\d[\d,]{3,8}(?![\w-])", refusal.message)
        ]
        # In a complaint about the context, the numbers count the input too.
        named = [] if refusal.overflowed else [n for n in numbers if _LEAST_ON_REFUSAL <= n < cap]
        self.most = max(named, default=max(cap // 2, _LEAST_ON_REFUSAL))
        return True
