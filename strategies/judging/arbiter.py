"""One judge's leg. Every ballot is read in two orders, so that position cannot decide."""

import asyncio
import math
import sys
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, count
from random import Random
from typing import Any, TypeVar

from council.records.ballot import Candidate, Consistency, Judgment, Verdict
from strategies.common.anonymity import labels, shuffled
from strategies.judging import ballot, verdict
from strategies.judging.ballot import Entry

T = TypeVar("T")

REPLY_TOKENS = 8000
"""The least that a ballot leaves for the judge to think and reply in, where there is room."""
LEAST_REPLY_TOKENS = 400
LEAST_CHARS = 200
"""A verdict on less of a candidate would mean nothing, so a ballot is never clipped further."""
_FRAMING_BYTES = 600
# The budget counts a byte as a token, to be sure. The context only has to be likely.
_BYTES_A_TOKEN = 2
MOST_STEPS = 10
_LEAST_TURNS_WITH_TOOLS = 4
_RULES_BYTES = 300
_OBJECTION_CHARS = 500
_USUAL_CHARS = 5000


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
    inspectable: dict[str, Entry]
    """By label, what the judge may open with tools. Empty if there is no need, or no tokens for it."""
    quotable: list[str]
    """Text in which a verdict may have been planted. Whatever tools show is to be added before `check`."""
    steps: int = MOST_STEPS


def tokens_needed(task: str, candidates: int, chars: int) -> int:
    """Two orders of a usual ballot. A longer one, and further readings, live on what members leave."""
    each = min(chars or _USUAL_CHARS, _USUAL_CHARS) + 300
    return 2 * (len(task.encode()) + 2000 + candidates * each + REPLY_TOKENS)


@dataclass
class Arbiter:
    """Has one judge read a ballot as often as it takes, within its context and its tokens."""

    judge: Callable[[Reading], Awaitable[str]]
    task: str
    chars: int
    """The most to show of a candidate. 0 is as much as there is room for."""
    context: int
    allowance: int | None
    """Tokens for the whole leg; None is no limit."""
    briefing: Callable[[int], str] | None = None
    """What a colleague would know of the repository, in about so many characters."""
    objections: list[str] = field(default_factory=list)
    """Each refusal and unreadable reply so far, so that a later failure cannot pass for silence."""
    attached: int = 0
    """About how many tokens of attachments `judge` adds to each reading."""
    _briefing_chars: int = sys.maxsize
    _judgments: list[Judgment] = field(default_factory=list)
    _agreements: list[bool] = field(default_factory=list)

    async def decide(self, candidates: Sequence[Candidate], random: Random) -> Verdict:
        order = await asyncio.to_thread(list, map(Entry, shuffled(candidates, random)))
        self.chars = self.chars or self._context_bytes()
        size = await asyncio.to_thread(self._heat_size, order)
        for refusals in count():
            try:
                finalists, reason = await self._bracket(order, size, f"-again-{refusals}" if refusals else "")
                break
            except BallotTooLong:
                # Its context is smaller than anyone had said. A refused request costs nothing.
                if size == 2 and self.chars <= LEAST_CHARS:
                    raise
                if size == 2:
                    self.chars = max(LEAST_CHARS, min(self.chars, _longest(order)) // 2)
                    self._briefing_chars = self.chars
                size = max(2, size // 2)
        return Verdict(
            finalists=tuple(each.leg for each in finalists),
            reason=reason,
            judgments=tuple(self._judgments),
            consistency=Consistency(ballots=len(self._agreements), same=sum(self._agreements)),
        )

    def _heat_size(self, order: list[Entry]) -> int:
        """As many as fit the context whole, or more if tokens are short and fewer heats show more."""
        briefing = self._briefing(self._room(self._reading_tokens(1)))
        empty = len(ballot.render(self.task, [], self.chars, briefing).encode()) + _RULES_BYTES

        def fitting(chars: int) -> int:
            sizes = (len(each.render("AA", chars).encode()) + 8 for each in order)
            totals = accumulate(sorted(sizes, reverse=True))  # However they are drawn.
            return max(2, sum(total <= self._context_bytes() - empty for total in totals))

        def shown_of_each(size: int) -> float:
            return (self._room(self._reading_tokens(_heats(len(order), size))) - empty) / size

        whole = fitting(self.chars)
        return max(range(whole, max(whole, fitting(LEAST_CHARS)) + 1), key=shown_of_each)

    async def _bracket(self, order: list[Entry], size: int, suffix: str) -> tuple[list[Entry], str]:
        """Heats of `size`, whose winners go to the back of the line. One heat, if they all fit."""
        tokens = self._reading_tokens(_heats(len(order), size))
        # Candidates that a heat cannot separate go on together, behind the first of them.
        line = [[each] for each in order]
        reasons: dict[str, str] = {}
        objections: list[str] = []
        for number in count(1):
            entrants = {tied[0].leg: tied for tied in line[:size]}
            name = f"heat-{number}-of-{size}{suffix}"
            finalists, reason = await self._heat(name, [tied[0] for tied in entrants.values()], tokens)
            line = line[size:]
            if finalists:
                line.append([each for finalist in finalists for each in entrants[finalist.leg]])
                reasons[finalists[0].leg] = reason
            else:
                objections.append(reason)
            # The last one left has still to be read, if all before it were refused.
            if not line or (len(line) == 1 and line[0][0].leg in reasons):
                break
        if not line:
            return [], " ".join(objections)
        [finalists] = line
        if len(finalists) > 1:
            return finalists, "Its choice changed with the order of the ballot."
        return finalists, reasons[finalists[0].leg]

    async def _heat(self, name: str, order: list[Entry], tokens: int) -> tuple[list[Entry], str]:
        """Who goes on from these, if anyone, and why."""
        orders = (order, ballot.opposite(order)) if len(order) > 1 else (order,)
        picks = await all_of(*(self._read(f"{name}/{n}", each, tokens) for n, each in enumerate(orders, 1)))
        judgments = list(map(_unmasked, orders, picks))
        self._judgments += judgments
        picked = [entry for each in judgments for entry in order if entry.leg == each.winner]
        agreed = judgments[0].winner == judgments[-1].winner
        self._agreements += [agreed] if len(order) > 1 else []
        if agreed:
            return picked[:1], judgments[0].reason or judgments[-1].reason or "The judge gave no reason."
        if len(picked) == 1:  # The other order refused them all.
            return await self._heat(f"{name}/alone", picked, tokens)
        if len(order) == 2:
            return order, ""
        if picks[0].position != picks[1].position:
            return await self._heat(f"{name}/head-to-head", picked, tokens)
        # It named a place, not a candidate. That has ruled nobody out, so each gets a head-to-head.
        standing, reason = order[:1], ""
        for number, challenger in enumerate(order[1:], 1):
            standing, reason = await self._heat(
                f"{name}/head-to-head-{number}", [*standing, challenger], tokens // len(order)
            )
            if len(standing) == 2:
                return order, ""
        return standing, reason

    async def _read(self, conversation: str, order: list[Entry], tokens: int) -> verdict.Pick:
        names, texts = labels(len(order)), [each.body for each in order]
        briefing = self._briefing(self._room(tokens))
        texts += [briefing, *(text for each in order for text in each.outputs)]

        def check(reply: str) -> str | None:
            try:
                verdict.read(reply, names, texts)
            except verdict.NoVerdict as fault:
                self.objections.append(reply[:_OBJECTION_CHARS])
                return f"{fault} {ballot.reply_format(names)}"
            return None

        prompt = await asyncio.to_thread(self._fitted, order, briefing, self._room(tokens))
        more_to_see = any(each.candidate.patch or each.body not in prompt for each in order)
        schema = verdict.schema(names)
        reply = await self._ask(
            conversation, prompt, order, tokens, check, schema, texts, more_to_see=more_to_see
        )
        pick = await asyncio.to_thread(verdict.read, reply, names, texts)
        if pick.position is None:
            self.objections.append(_unmasked(order, pick).reason or "It refused them all.")
        return pick

    async def _ask(
        self,
        conversation: str,
        prompt: str,
        order: list[Entry],
        tokens: int,
        check: Callable[[str], str | None],
        schema: dict[str, Any],
        quotable: list[str],
        *,
        more_to_see: bool,
    ) -> str:
        """The judge's reply. It has tools if there is more to see, and tokens for that."""
        # Once the provider has counted the ballot, a further step reserves that count and not its bytes.
        turns = (tokens + self.attached) // (len(prompt.encode()) // 3 + self.attached + 2000)
        has_tools = more_to_see and turns >= _LEAST_TURNS_WITH_TOOLS
        inspectable = dict(zip(labels(len(order)), order, strict=True)) if has_tools else {}
        steps = min(MOST_STEPS, turns + 2) if has_tools else MOST_STEPS
        return await self.judge(Reading(conversation, prompt, check, schema, inspectable, quotable, steps))

    def _fitted(self, order: list[Entry], briefing: str, room: int) -> str:
        """The fullest ballot within `room` bytes. What a short candidate leaves, a long one gets."""
        chars = max(LEAST_CHARS, min(self.chars, room))
        while True:
            prompt = ballot.render(self.task, order, chars, briefing)
            if len(prompt.encode()) <= room or chars == LEAST_CHARS:
                return prompt
            chars = max(LEAST_CHARS, chars * 9 // 10)

    def _briefing(self, room: int) -> str:
        return self.briefing(min(room // 4, self._briefing_chars)) if self.briefing else ""

    def _reading_tokens(self, heats: int) -> int:
        """Two orders run at once, and a third of a heat's tokens stays for what may follow them."""
        if self.allowance is None:
            return sys.maxsize
        return max(0, self.allowance - 2 * heats * self.attached) // (3 * heats)

    def _kept_for_reply(self, tokens: int) -> int:
        return min(self._reply_tokens(), max(LEAST_REPLY_TOKENS, tokens // 4))

    def _room(self, tokens: int) -> int:
        """For a ballot, in bytes."""
        return min(self._context_bytes(), tokens - self._kept_for_reply(tokens) - _FRAMING_BYTES)

    def _reply_tokens(self) -> int:
        return min(REPLY_TOKENS, self.context // 4)

    def _context_bytes(self) -> int:
        return _BYTES_A_TOKEN * (self.context - self.attached - self._reply_tokens()) - _FRAMING_BYTES


def _heats(candidates: int, size: int) -> int:
    return max(1, math.ceil((candidates - 1) / (size - 1)))


def _longest(order: Sequence[Entry]) -> int:
    return max(len(each.body) for each in order)


def _unmasked(order: Sequence[Entry], pick: verdict.Pick) -> Judgment:
    legs = tuple(each.leg for each in order)
    names = dict(zip(labels(len(legs)), legs, strict=True))
    return Judgment(
        order=legs,
        winner=None if pick.position is None else legs[pick.position],
        reason=verdict.with_names(pick.reason, names),
        disagreements=verdict.remarks(pick.disagreements, names),
        ranking=tuple(legs[position] for position in pick.ranking),
    )


async def all_of(*work: Awaitable[T]) -> list[T]:
    """Like `gather`, but a failure waits for the others: their requests are being paid for."""
    results = await asyncio.gather(*work, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return [result for result in results if not isinstance(result, BaseException)]
