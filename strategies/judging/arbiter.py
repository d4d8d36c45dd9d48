"""One judge's leg. Every ballot is read in two orders, so that position cannot decide."""

import asyncio
import math
import sys
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from random import Random
from typing import Any, TypeVar

from council.records.ballot import Candidate, Consistency, Judgment, Verdict
from strategies.judging import ballot, verdict

T = TypeVar("T")

REPLY_TOKENS = 8000
LEAST_REPLY_TOKENS = 400
LEAST_CHARS = 200
"""A verdict on less of a candidate would mean nothing, so a ballot is never clipped further."""
_FRAMING_BYTES = 600
# The budget counts a byte as a token, to be sure. The context only has to be likely.
_BYTES_A_TOKEN = 2
_READINGS_WITH_TOOLS = 8


class BallotTooLong(Exception):
    """The judge's model refused the ballot for its length."""


@dataclass(frozen=True)
class Reading:
    """A ballot in one order, for a fresh conversation."""

    conversation: str
    prompt: str
    check: Callable[[str], str | None]
    """What is wrong with a reply, for the one corrective turn."""
    schema: dict[str, Any]
    output_cap: int
    inspectable: dict[str, Candidate]
    """By label, what the judge may open with tools. Empty if there is no need, or no tokens for it."""


def tokens_needed(task: str, candidates: int, chars: int) -> int:
    """Two orders, each with room for a correction, a head-to-head, or a few looks at the candidates."""
    return (
        3 * _READINGS_WITH_TOOLS * (len(task.encode()) + 2000 + candidates * (chars + 300)) + 4 * REPLY_TOKENS
    )


@dataclass
class Arbiter:
    judge: Callable[[Reading], Awaitable[str]]
    task: str
    chars: int
    """The most to show of a candidate."""
    context: int
    allowance: int | None
    """Tokens for the whole leg; None is no limit."""
    _judgments: list[Judgment] = field(default_factory=list)
    _agreements: list[bool] = field(default_factory=list)

    async def decide(self, candidates: Sequence[Candidate], random: Random) -> Verdict:
        order = ballot.shuffled(candidates, random)
        size = self._heat_size(order)
        while True:
            try:
                finalists, reason = await self._bracket(order, size)
                break
            except BallotTooLong:
                # Its context is smaller than anyone had said. A refused request costs nothing.
                if size == 2 and self.chars <= LEAST_CHARS:
                    raise
                self.chars = max(LEAST_CHARS, self.chars // 2) if size == 2 else self.chars
                size = max(2, size // 2)
        return Verdict(
            finalists=tuple(each.leg for each in finalists),
            reason=reason,
            judgments=tuple(self._judgments),
            consistency=Consistency(ballots=len(self._agreements), same=sum(self._agreements)),
        )

    def _heat_size(self, order: list[Candidate]) -> int:
        """As many as fit the context whole, or more if tokens are short and fewer heats show more."""
        empty = len(ballot.render(self.task, [], self.chars).encode())

        def fitting(chars: int) -> int:
            sizes = (len(ballot.render(self.task, [each], chars).encode()) - empty for each in order)
            totals = accumulate(sorted(sizes, reverse=True))  # However they are drawn.
            return max(2, sum(total <= self._context_bytes() - empty for total in totals))

        def shown_of_each(size: int) -> float:
            return (self._room(self._reading_tokens(_heats(len(order), size))) - empty) / size

        whole = fitting(self.chars)
        return max(range(whole, max(whole, fitting(LEAST_CHARS)) + 1), key=shown_of_each)

    async def _bracket(self, order: list[Candidate], size: int) -> tuple[list[Candidate], str]:
        """Heats of `size`, whose winners go to the back of the line. One heat, if they all fit."""
        heats = _heats(len(order), size)
        tokens = self._reading_tokens(heats)
        # Candidates that a heat cannot separate go on together, behind the first of them.
        line, reason = [[each] for each in order], ""
        for number in range(1, heats + 1):
            entrants = {tied[0].leg: tied for tied in line[:size]}
            name = f"heat-{number}-of-{size}-at-{self.chars}"
            finalists, reason = await self._heat(name, [tied[0] for tied in entrants.values()], tokens)
            line = [*line[size:], [each for finalist in finalists for each in entrants[finalist.leg]]]
        [finalists] = line
        if len(finalists) > 1:
            reason = "Its choice changed with the order of the ballot."
        return finalists, reason

    async def _heat(self, name: str, order: list[Candidate], tokens: int) -> tuple[list[Candidate], str]:
        orders = (order, ballot.opposite(order))
        one, two = await _all(*(self._read(f"{name}/{n}", each, tokens) for n, each in enumerate(orders, 1)))
        picked = [orders[0][one.position], orders[1][two.position]]
        self._judgments += [_unmasked(orders[0], one), _unmasked(orders[1], two)]
        self._agreements.append(picked[0] is picked[1])
        if picked[0] is picked[1]:
            return picked[:1], one.reason or two.reason or "The judge gave no reason."
        if len(order) == 2:
            return order, ""
        if one.position != two.position:
            return await self._heat(f"{name}/head-to-head", picked, tokens)
        # It named a place, not a candidate. That has ruled nobody out, so each gets a head-to-head.
        standing, reason = order[:1], ""
        for number, challenger in enumerate(order[1:], 1):
            finalists, reason = await self._heat(
                f"{name}/head-to-head-{number}", [standing[0], challenger], tokens // len(order)
            )
            if len(finalists) == 2:
                return order, ""
            standing = finalists
        return standing, reason

    async def _read(self, conversation: str, order: list[Candidate], tokens: int) -> verdict.Pick:
        labels, texts = ballot.labels(len(order)), [ballot.body(each) for each in order]

        def check(reply: str) -> str | None:
            try:
                verdict.read(reply, labels, texts)
            except verdict.NoVerdict as fault:
                return f"{fault} {ballot.reply_format(labels)}"
            return None

        output_cap, room, chars = self._output_cap(tokens), self._room(tokens), self.chars
        while len((prompt := ballot.render(self.task, order, chars)).encode()) > room and chars > LEAST_CHARS:
            chars = max(LEAST_CHARS, chars * 4 // 5)
        more_to_see = any(each.patch or len(text) > chars for each, text in zip(order, texts, strict=True))
        affordable = tokens >= _READINGS_WITH_TOOLS * (len(prompt.encode()) + 2000)
        inspectable = dict(zip(labels, order, strict=True)) if more_to_see and affordable else {}
        reply = await self.judge(
            Reading(conversation, prompt, check, verdict.schema(labels), output_cap, inspectable)
        )
        return verdict.read(reply, labels, texts)

    def _reading_tokens(self, heats: int) -> int:
        """Two orders run at once, and a third of a heat's tokens stays for what may follow them."""
        return sys.maxsize if self.allowance is None else self.allowance // (3 * heats)

    def _output_cap(self, tokens: int) -> int:
        return min(self._reply_tokens(), max(LEAST_REPLY_TOKENS, tokens // 4))

    def _room(self, tokens: int) -> int:
        """For a ballot, in bytes."""
        return min(self._context_bytes(), tokens - self._output_cap(tokens) - _FRAMING_BYTES)

    def _reply_tokens(self) -> int:
        return min(REPLY_TOKENS, self.context // 4)

    def _context_bytes(self) -> int:
        return _BYTES_A_TOKEN * (self.context - self._reply_tokens()) - _FRAMING_BYTES


def _heats(candidates: int, size: int) -> int:
    return math.ceil((candidates - 1) / (size - 1))


def _unmasked(order: Sequence[Candidate], pick: verdict.Pick) -> Judgment:
    legs = tuple(each.leg for each in order)
    ranking = tuple(legs[position] for position in pick.ranking)
    return Judgment(order=legs, winner=legs[pick.position], reason=pick.reason, ranking=ranking)


async def _all(*work: Awaitable[T]) -> list[T]:
    """Like `gather`, but a failure waits for the others: their requests are being paid for."""
    results = await asyncio.gather(*work, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return [result for result in results if not isinstance(result, BaseException)]
