"""Reading a judge's reply. Anything short of one clear choice, or refusal, is no verdict."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from strategies.common.replies import json_values

_LABEL = re.compile(r"\W*(?:candidate[\s_-]*)?\W*([a-z]{1,3})\W*", re.IGNORECASE)


class NoVerdict(ValueError):
    """The message tells the judge what to correct."""


@dataclass(frozen=True)
class JudgesPick:
    """What a judge's reply chose, by position on the ballot."""

    position: int | None
    """None refuses them all."""
    reason: str
    ranking: tuple[int, ...] = ()


def schema(labels: Sequence[str]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {"reason": {"type": "string", "maxLength": 200}, "winner": {"enum": [*labels, None]}},
        "required": ["reason", "winner"],
        "additionalProperties": False,
    }


def read(reply: str, labels: Sequence[str], candidates: Sequence[str]) -> JudgesPick:
    """Read a judge's reply. A verdict that also stands in one of `candidates` is only a quotation."""
    offered = _verdicts(reply)
    if not offered and len(reply) < 30 and _label(reply) in labels:
        offered = [{"winner": reply}]
    if offered:
        planted = [verdict for text in candidates if "winner" in text for verdict in _verdicts(_undiff(text))]
        offered = [verdict for verdict in offered if verdict not in planted]
    if not offered:
        raise NoVerdict("Your reply holds no verdict of your own.")
    winners = {None if verdict["winner"] is None else _label(verdict["winner"]) for verdict in offered}
    if len(winners) > 1 or not winners <= {*labels, None}:
        raise NoVerdict("Your reply does not name exactly one label from the ballot.")
    reason = given.strip() if isinstance(given := offered[-1].get("reason"), str) else ""
    if (winner := winners.pop()) is None:
        return JudgesPick(None, reason)
    return JudgesPick(labels.index(winner), reason, _ranking(offered[-1].get("ranking"), winner, labels))


def with_names(reason: str, names: Mapping[str, str]) -> str:
    """A judge's reason for a reader who has not seen that order of the ballot. `names` are by label.

    A bare letter may be a word, or an option in the task, so it is left as it is and given a key.
    """
    label = "|".join(names)

    def named(mention: re.Match[str]) -> str:
        return re.sub(rf"\b({label})\b", lambda each: names[each[0]], mention[1])

    mention = rf"\b[Cc]andidates? ((?:{label})\b(?:(?:/|, |,? and |,? or )(?:{label})\b)*)"
    has_bare = re.search(rf"(?<![\w.-])({label})(?![\w-])", re.sub(mention, "", reason))
    key = ", ".join(f"{letter} is {name}" for letter, name in names.items())
    return re.sub(mention, named, reason) + (f" [On this ballot {key}.]" if has_bare else "")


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
