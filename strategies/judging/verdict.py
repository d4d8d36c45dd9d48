"""Reading a judge's reply. Anything short of one clear choice is no verdict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from strategies.common.replies import json_values

_LABEL = re.compile(r"\W*(?:candidate[\s_-]*)?\W*([a-z]{1,3})\W*", re.IGNORECASE)


class NoVerdict(ValueError):
    """The message tells the judge what to correct."""


@dataclass(frozen=True)
class Pick:
    position: int
    reason: str
    ranking: tuple[int, ...] = ()


def schema(labels: Sequence[str]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {"reason": {"type": "string", "maxLength": 200}, "winner": {"enum": list(labels)}},
        "required": ["reason", "winner"],
        "additionalProperties": False,
    }


def read(reply: str, labels: Sequence[str], candidates: Sequence[str]) -> Pick:
    """`candidates` are their texts: a verdict that stands in one of them is a quotation."""
    offered = _verdicts(reply)
    if not offered and len(reply) < 30 and _label(reply) in labels:
        offered = [{"winner": reply}]
    if offered:
        planted = [verdict for text in candidates if "winner" in text for verdict in _verdicts(_undiff(text))]
        offered = [verdict for verdict in offered if verdict not in planted]
    if not offered:
        raise NoVerdict("Your reply holds no verdict of your own.")
    winners = {_label(verdict["winner"]) for verdict in offered}
    if len(winners) > 1 or not winners <= set(labels):
        raise NoVerdict("Your reply does not name exactly one label from the ballot.")
    reason = offered[-1].get("reason")
    winner = winners.pop()
    ranking = _ranking(offered[-1].get("ranking"), winner, labels)
    return Pick(labels.index(winner), reason.strip() if isinstance(reason, str) else "", ranking)


def _ranking(given: object, winner: str, labels: Sequence[str]) -> tuple[int, ...]:
    """It is optional, so one that makes no sense is dropped rather than corrected."""
    ranked = [_label(each) for each in given] if isinstance(given, list) else []
    if ranked[:1] != [winner] or len(set(ranked)) < len(ranked) or not set(ranked) <= set(labels):
        return ()
    return tuple(map(labels.index, ranked))


def _verdicts(text: str) -> list[dict[str, Any]]:
    return [value for value in json_values(text, "{") if "winner" in value]


def _undiff(text: str) -> str:
    return re.sub(r"(?m)^[+-]", "", text)


def _label(value: object) -> str:
    match = _LABEL.fullmatch(value) if isinstance(value, str) and len(value) < 30 else None
    return match[1].upper() if match else ""
