"""One judge's leg in a review. Findings are read in two orders, and alone where those differ."""

import asyncio
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from random import Random

from council.records.ballot import Candidate, Judgment, Verdict
from council.records.review import Change
from council.text import clip_end
from strategies.common.anonymity import labels, shuffled
from strategies.judging.arbiter import LEAST_CHARS, REPLY_TOKENS, Arbiter, BallotTooLong, all_of
from strategies.judging.ballot import Entry, fenced, opposite
from strategies.judging.verdict import NoVerdict
from strategies.reviewing import ballot
from strategies.reviewing.pieces import Piece, pieces

MOST_FINDINGS = 20
"""On one ballot."""
_FINDING_CHARS = 12_000
_USUAL_FINDING_BYTES = 2000
_DIFF_CHARS, _PIECE_CHARS = 60_000, 4000


def tokens_needed(task: str) -> int:
    """Two orders of a usual ballot. More findings, and further readings, live on what members leave."""
    return 2 * (len(task.encode()) + 2000 + 10 * _USUAL_FINDING_BYTES + _DIFF_CHARS // 3 + REPLY_TOKENS)


@dataclass
class ReviewArbiter(Arbiter):
    """Has one judge uphold or dismiss each finding. The verdict's finalists are those that it upholds."""

    change: Change = field(kw_only=True)
    _most_bytes: int = sys.maxsize

    async def decide(self, candidates: Sequence[Candidate], random: Random) -> Verdict:
        order = list(map(Entry, shuffled(candidates, random)))
        for refusals in count():
            try:
                upheld = await self._rule(order, f"-again-{refusals}" if refusals else "")
                break
            except BallotTooLong:
                # Its context is smaller than anyone had said. A refused request costs nothing.
                self._most_bytes = min(self._most_bytes, self._context_bytes(), 4 * _DIFF_CHARS) // 2
                if self._most_bytes < _USUAL_FINDING_BYTES:
                    raise
        reason = f"It upheld {len(upheld)} of {len(order)} findings."
        return Verdict(finalists=tuple(sorted(upheld)), reason=reason, judgments=tuple(self._judgments))

    async def _rule(self, order: list[Entry], suffix: str) -> list[str]:
        size = max(
            1, min(MOST_FINDINGS, min(self._most_bytes, self._context_bytes()) // 2 // _USUAL_FINDING_BYTES)
        )
        # Findings near each other share a ballot, so that the judge can see which are the same.
        by_place = sorted(order, key=lambda each: each.candidate.place or ("", 0))
        heats = [set(by_place[start : start + size]) for start in range(0, len(order), size)]
        tokens, upheld = self._reading_tokens(len(heats)), []
        for number, heat in enumerate(heats, 1):
            name = f"findings-{number}-of-{len(heats)}{suffix}"
            upheld += await self._upheld_among(name, [each for each in order if each in heat], tokens)
        return upheld

    async def _upheld_among(self, name: str, order: list[Entry], tokens: int) -> list[str]:
        orders = (order, opposite(order)) if len(order) > 1 else (order,)
        judgments = await all_of(
            *(self._judge(f"{name}/{n}", each, tokens) for n, each in enumerate(orders, 1))
        )
        self._judgments += judgments
        first, second = set(judgments[0].upheld or ()), set(judgments[-1].upheld or ())
        upheld, disputed = list(first & second), [each for each in order if each.leg in first ^ second]
        for each in disputed:
            upheld += await self._upheld_among(f"{name}/{each.leg}", [each], tokens // len(disputed))
        return upheld

    async def _judge(self, conversation: str, order: list[Entry], tokens: int) -> Judgment:
        room = min(self._room(tokens), self._most_bytes)
        prompt = await asyncio.to_thread(self._ballot, order, room)
        quotable = [prompt]

        def check(reply: str) -> str | None:
            try:
                ballot.read(reply, order, quotable)
            except NoVerdict as fault:
                return f"{fault} {ballot.reply_format(labels(len(order)))}"
            return None

        schema = ballot.schema(labels(len(order)))
        reply = await self._ask(
            conversation, prompt, order, tokens, check, schema, quotable, more_to_see=True
        )
        return ballot.read(reply, order, quotable)

    def _ballot(self, order: list[Entry], room: int) -> str:
        """The fullest within `room` bytes. The findings come first, and the diff gets what they leave."""
        briefing, chars = self._briefing(room // 2), _FINDING_CHARS
        while True:
            left = room - len(ballot.render(self.task, order, chars, briefing, "").encode())
            if left >= room // 4 or chars == LEAST_CHARS:
                return ballot.render(self.task, order, chars, briefing, self._shown_change(order, left))
            chars = max(LEAST_CHARS, chars * 4 // 5)

    def _shown_change(self, order: list[Entry], room: int) -> str:
        """The commit messages, and as much of the diff as fits, beginning with what is nearest a finding."""
        room, places = min(room - 300, _DIFF_CHARS), [each.candidate.place for each in order]
        messages = clip_end(self.change.messages, max(0, room // 8))
        room -= len(messages.encode())

        def distance(piece: Piece) -> int:
            return min(
                (piece.distance(at[1]) for at in places if at and at[0] == piece.path), default=sys.maxsize
            )

        chosen = set()
        for piece in sorted(self._pieces, key=distance):
            if (size := len(piece.text.encode())) <= room:
                chosen.add(piece)
                room -= size
        title = (
            "the diff" if len(chosen) == len(self._pieces) else "the parts of the diff nearest the findings"
        )
        shown = {"the commit messages": messages, title: "".join(p.text for p in self._pieces if p in chosen)}
        return "\n".join(fenced(title, text) for title, text in shown.items() if text)

    @cached_property
    def _pieces(self) -> list[Piece]:
        return [piece for file in self.change.files if file.diff for piece in pieces(file, _PIECE_CHARS)]
