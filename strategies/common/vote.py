"""Asking for votes, reading them and counting them."""

import asyncio
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from council.records.failure import Failure
from council.records.result import Leg
from council.records.vote import Position, Vote
from council.strategy import Context, Outcome
from strategies.common.endings import why_failed
from strategies.common.sharing import anonymised

CONTRACT: dict[str, Any] = {
    "type": "object",
    "required": ["result"],
    "properties": {
        "result": {"type": "string", "pattern": r"\S", "description": "your ruling, and why"},
        "vote": {"description": "the bare option that you choose, in the question's own words"},
        "confidence": {"description": "from 0 to 1"},
        "stance": {"description": "approve, reject or revise"},
    },
}
_STANCES = ("approve", "reject", "revise")


def normalised(vote: str) -> str:
    """A vote in the form in which it is counted.

    `JSON_First` and `json first.` are one vote; `C`, `C#` and `C++` are three.
    """
    text = unicodedata.normalize("NFKC", vote).casefold().strip().strip("\"'`*“”‘’").rstrip(".!,;").strip()  # noqa: RUF001
    return re.sub(r"[\s_\-\u2010-\u2015]+", "-", text)


def position_of(leg: Leg) -> Position | None:
    if leg.failure or not isinstance(data := leg.data, dict):
        return None
    result, vote, confidence = str(data["result"]), data.get("vote"), data.get("confidence")
    stance = normalised(str(data.get("stance")))
    is_share = (
        isinstance(confidence, int | float) and not isinstance(confidence, bool) and 0 <= confidence <= 1
    )
    return Position.model_validate(
        {
            "leg": leg.id,
            "vote": (normalised(str(vote)) if isinstance(vote, str | int | float) else "")
            or normalised(result),
            "result": result,
            "confidence": confidence if is_share else None,
            "stance": stance if stance in _STANCES else None,
        }
    )


async def first_round(job: Context, key: str) -> list[Leg]:
    """One leg for each member, in order, none seeing another."""
    return await asyncio.gather(
        *(job.run(f"{key}/{member.name}", member, contract=CONTRACT) for member in job.members)
    )


async def next_round(job: Context, key: str, legs: Sequence[Leg]) -> list[Leg] | None:
    """Have each voter see the others' positions and vote again. None if no new vote was cast."""
    voters = [leg for leg in legs if position_of(leg)]
    if len(voters) < 2:
        return None
    if not await job.extend_plan(key, len(voters), at_least=len(voters)):
        await job.warn(f"There were too few children left for {key}. Raise --max-children.")
        return None
    instruction = "These are the other members' positions. Change your vote only if they have convinced you."

    async def again(seat: int, leg: Leg) -> Leg:
        if not position_of(leg):
            return leg
        member = job.members[seat]
        own = f"{key}/{member.name}"
        others = [other for other in voters if other is not leg]
        shown = anonymised(job, own, others, "position", persona=True)
        later = await job.run(
            own, member, instruction=instruction, shown=shown, continuing=leg, contract=CONTRACT
        )
        # A cap is the job's doing, not the member's, and must not silence a vote that was paid for.
        if later.failure is Failure.BUDGET:
            await job.warn(f"{later.id} reached a cap, so its member's earlier vote stands.")
            return leg
        return later

    latest = await asyncio.gather(*(again(seat, leg) for seat, leg in enumerate(legs)))
    if not any(position_of(new) for new, old in zip(latest, legs, strict=True) if new is not old):
        await job.warn(f"No vote was cast in {key}, so the earlier votes stand.")
        return None
    for new, old in zip(latest, legs, strict=True):
        if new.failure and (earlier := position_of(old)):
            await job.warn(f"{new.id} failed, and is no vote. Its member had voted {earlier.vote[:80]}.")
    return latest


def count(legs: Sequence[Leg], *, needed: int | None = None, before: Sequence[Sequence[Leg]] = ()) -> Vote:
    """Tally the votes. `before` holds the earlier rounds' legs, in the same order.

    A winner has `needed` votes, by default most of the valid ones, and more than any other.
    """
    positions = tuple(filter(None, (_latest_position(turns) for turns in zip(*before, legs, strict=True))))
    ranked = Counter(position.vote for position in positions).most_common()
    common: Mapping[str, Any] = {
        "tally": dict(ranked),
        "positions": positions,
        "invalid": tuple(leg.id for leg in legs if leg.failure is Failure.CONTRACT),
        "failed": tuple(leg.id for leg in legs if leg.failure not in (None, Failure.CONTRACT)),
    }
    if not ranked:
        return Vote(outcome="invalid_outputs", **common)
    choice, most = ranked[0]
    if len(ranked) > 1 and ranked[1][1] == most:
        return Vote(outcome="tie", **common)
    dissent = tuple(position for position in positions if position.vote != choice)
    if most < (needed or len(positions) // 2 + 1):
        return Vote(outcome="no_consensus", dissent=dissent, **common)
    return Vote(outcome="winner", choice=choice, dissent=dissent, **common)


def _latest_position(turns: Sequence[Leg]) -> Position | None:
    if (last := position_of(turns[-1])) is None:
        return None
    earlier = tuple(each.vote for each in map(position_of, turns) if each and each.leg != last.leg)
    return last.model_copy(update={"earlier": earlier}) if set(earlier) - {last.vote} else last


def most_confident(positions: Sequence[Position]) -> Position:
    return max(positions, key=lambda position: position.confidence or 0)


def outcome_of(vote: Vote, legs: Sequence[Leg]) -> Outcome:
    if vote.outcome == "invalid_outputs":
        reason = f"No member cast a valid vote. {why_failed(legs[0])}"
        needs_person = vote.invalid or all(leg.failure is Failure.BUDGET for leg in legs)
        return Outcome.undecided(reason, vote=vote) if needs_person else Outcome.failed(reason, vote=vote)
    counted = ", ".join(f"{choice[:80]} {votes}" for choice, votes in vote.tally.items())
    counted += f" ({len(vote.positions)} of {len(legs)} members voted)"
    if vote.choice is None:
        return Outcome.undecided(
            f"{'A tie' if vote.outcome == 'tie' else 'No consensus'}: {counted}.", vote=vote
        )
    spokesman = most_confident([position for position in vote.positions if position.vote == vote.choice])
    return Outcome.done(
        f"The vote: {counted}.", answer=spokesman.result, winner=spokesman.leg, decided_by="vote", vote=vote
    )
