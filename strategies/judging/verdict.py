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
class Pick:
    """What a judge's reply chose, by position on the ballot."""

    position: int | None
    """None refuses them all."""
    reason: str
    ranking: tuple[int, ...] = ()
    disagreements: object = None
    """As the judge wrote them."""


def schema(labels: Sequence[str]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {"reason": {"type": "string", "maxLength": 200}, "winner": {"enum": [*labels, None]}},
        "required": ["reason", "winner"],
        "additionalProperties": False,
    }


def read(reply: str, labels: Sequence[str], candidates: Sequence[str]) -> Pick:
    """Read a judge's reply. A verdict that also stands in one of `candidates` is only a quotation."""
    if len(reply) < 30 and label_of(reply) in labels:
        offered: list[dict[str, Any]] = [{"winner": reply}]
    else:
        offered = own_verdicts(reply, "winner", candidates)
    winners = {None if verdict["winner"] is None else label_of(verdict["winner"]) for verdict in offered}
    if len(winners) > 1 or not winners <= {*labels, None}:
        raise NoVerdict("Your reply does not name exactly one label from the ballot.")
    reason = given.strip() if isinstance(given := offered[-1].get("reason"), str) else ""
    if (winner := winners.pop()) is None:
        return Pick(None, reason)
    ranking = _ranking(offered[-1].get("ranking"), winner, labels)
    return Pick(labels.index(winner), reason, ranking, offered[-1].get("disagreements"))


def own_verdicts(reply: str, key: str, quotable: Sequence[str]) -> list[dict[str, Any]]:
    """The reply's objects that have this key, less those that it quotes. There must be one."""
    planted = [each for text in quotable if key in text for each in _verdicts(_undiff(text), key)]
    if not (own := [each for each in _verdicts(reply, key) if each not in planted]):
        raise NoVerdict("Your reply holds no verdict of your own.")
    return own


def remarks(given: object, names: Mapping[str, str]) -> dict[str, str] | None:
    """An optional map from labels to texts, by name. None if it is no map."""
    if not isinstance(given, dict):
        return None
    said = {label_of(label): text.strip() for label, text in given.items() if isinstance(text, str)}
    return {name: with_names(said[label], names) for label, name in names.items() if said.get(label)}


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
    """The ranking as positions. It is optional, so one that makes no sense is dropped, not corrected."""
    ranked = [label_of(each) for each in given] if isinstance(given, list) else []
    if ranked[:1] != [winner] or len(set(ranked)) < len(ranked) or not set(ranked) <= set(labels):
        return ()
    return tuple(map(labels.index, ranked))


def _verdicts(text: str, key: str) -> list[dict[str, Any]]:
    return [value for value in json_values(text, "{") if key in value]


def _undiff(text: str) -> str:
    return re.sub(r"(?m)^[+-]", "", text)


def label_of(value: object) -> str:
    match = _LABEL.fullmatch(value) if isinstance(value, str) and len(value) < 30 else None
    return match[1].upper() if match else ""
