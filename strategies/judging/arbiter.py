"""One judge's leg: every ballot is read in two orders, so that position cannot decide."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol, TypeVar

from council.records.ballot import Candidate, Judgment, Verdict
from strategies.judging import ballot, verdict

T = TypeVar("T")

REPLY_TOKENS = 8000
LEAST_REPLY_TOKENS = 400
LEAST_CHARS = 200
"""A verdict on less of a candidate would mean nothing, so a ballot is refused rather than clipped further."""


class Judge(Protocol):
    async def __call__(
        self,
        conversation: str,
        prompt: str,
        *,
        check: Callable[[str], str | None],
        schema: dict[str, Any],
        output_cap: int,
    ) -> str:
        """The reply in a fresh conversation, after one corrective turn if `check` finds fault."""


def tokens_needed(task: str, candidates: int, chars: int) -> int:
    """The worst case: two orders, each perhaps corrected or followed by a head-to-head."""
    return 4 * (len(task.encode()) + 2000 + candidates * (chars + 300) + REPLY_TOKENS)


@dataclass
class Arbiter:
    judge: Judge
    task: str
    chars: int
    """The most to show of a candidate."""
    context: int
    allowance: int | None
    """Tokens for the whole leg; None is no limit."""
    judgments: list[Judgment] = field(default_factory=list)

    async def decide(self, candidates: Sequence[Candidate], random: Random) -> Verdict:
        order = ballot.shuffled(candidates, random)
        finalists, reason = await self._heat("ballot", order)
        return Verdict(
            finalists=tuple(each.leg for each in finalists), reason=reason, judgments=tuple(self.judgments)
        )

    async def _heat(self, name: str, order: list[Candidate]) -> tuple[list[Candidate], str]:
        other = ballot.opposite(order)
        chars, output_cap = self._room(order)
        one, two = await _all(
            self._read(f"{name}/1", order, chars, output_cap),
            self._read(f"{name}/2", other, chars, output_cap),
        )
        picked = [order[one.position], other[two.position]]
        self.judgments += [
            Judgment(order=tuple(each.leg for each in shown), winner=winner.leg, reason=pick.reason)
            for shown, winner, pick in zip((order, other), picked, (one, two), strict=True)
        ]
        if picked[0] is picked[1]:
            return picked[:1], one.reason or two.reason or "The judge gave no reason."
        if len(order) > 2:
            finalists, reason = await self._heat(f"{name}/head-to-head", picked)
            # A judge that went by position throughout has ruled nobody out.
            if len(finalists) == 1 or one.position != two.position:
                return finalists, reason
        return order, "Its choice followed the order of the ballot."

    async def _read(
        self, conversation: str, order: list[Candidate], chars: int, output_cap: int
    ) -> verdict.Pick:
        labels, texts = ballot.labels(len(order)), [ballot.body(each)[:chars] for each in order]

        def check(reply: str) -> str | None:
            try:
                verdict.read(reply, labels, texts)
            except verdict.NoVerdict as fault:
                return f"{fault} {ballot.reply_format(labels)}"
            return None

        prompt = ballot.render(self.task, order, chars)
        reply = await self.judge(
            conversation, prompt, check=check, schema=verdict.schema(labels), output_cap=output_cap
        )
        return verdict.read(reply, labels, texts)

    def _room(self, order: list[Candidate]) -> tuple[int, int]:
        """How much of each candidate fits the context and the allowance, and the output cap."""
        # Two orders run at once, and a third of the allowance stays for what may follow them.
        tokens = sys.maxsize if self.allowance is None else self.allowance // 3
        output_cap = min(REPLY_TOKENS, self.context // 4, max(LEAST_REPLY_TOKENS, tokens // 4))
        # The budget counts a byte as a token, to be sure; the context only has to be likely.
        room = min(2 * (self.context - output_cap), tokens - output_cap) - 600

        def fits(chars: int) -> bool:
            return len(ballot.render(self.task, order, chars).encode()) <= room

        chars = self.chars
        while not fits(chars) and chars > LEAST_CHARS:
            chars = max(LEAST_CHARS, chars * 4 // 5)
        return chars, output_cap


async def _all(*work: Awaitable[T]) -> list[T]:
    """Like `gather`, but a failure waits for the others: their requests are being paid for."""
    results = await asyncio.gather(*work, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return [result for result in results if not isinstance(result, BaseException)]
