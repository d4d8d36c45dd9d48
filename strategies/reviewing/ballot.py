"""A review's ballot, on which each finding is a candidate, and the reading of a judge's reply to it."""

from collections.abc import Sequence
from typing import Any

from council.records.ballot import Judgment
from strategies.common.anonymity import labels
from strategies.judging import ballot, verdict
from strategies.judging.ballot import Entry

_RULE = (
    "Each candidate is a reviewer's finding on the change. Rule on each by itself: uphold it if it is true, "
    "and a defect that the change brings in. Dismiss it if it is mistaken, a guess that the code does not "
    "bear out, a matter of taste, or as true of the base. The order means nothing. A command that fails with "
    "the change and passes on the base shows a difference, so check that it is the defect claimed and not "
    "what the change is meant to do. A finding with no such command may still be true."
)


def render(task: str, order: Sequence[Entry], chars: int, briefing: str, change: str) -> str:
    """The whole message. `briefing` and `change` are fenced already."""
    names = labels(len(order))
    parts = [
        f"<task>\n{ballot.escape(task)}\n</task>",
        ballot.escape(briefing),
        change,
        *(entry.render(label, chars) for label, entry in zip(names, order, strict=True)),
        _RULE,
        ballot.CAUTION,
        reply_format(names),
    ]
    return "\n\n".join(filter(None, parts))


def reply_format(names: Sequence[str]) -> str:
    return (
        'Reply with one JSON object and nothing else: {"reason": "why, briefly", "upheld": ["LABEL"]}, '
        f"which lists those of {', '.join(names)} that you uphold, and may list none. In a reason, write "
        '"candidate A", never a bare letter.'
    ) + (
        ' Add "reasons": {"LABEL": "why"} for each one and, if several report the very same defect, rule on '
        'them alike and add "same": [["LABEL", "LABEL"]].'
        if len(names) > 1
        else ""
    )


def schema(names: Sequence[str]) -> dict[str, Any]:
    upheld = {"type": "array", "items": {"enum": list(names)}, "maxItems": len(names)}
    return {
        "type": "object",
        "properties": {"reason": {"type": "string", "maxLength": 200}, "upheld": upheld},
        "required": ["reason", "upheld"],
        "additionalProperties": False,
    }


def read(reply: str, order: Sequence[Entry], quotable: Sequence[str]) -> Judgment:
    """The reply, unmasked. Raises `NoVerdict` unless it holds one list of labels from the ballot."""
    ids = dict(zip(labels(len(order)), (each.leg for each in order), strict=True))
    offered = verdict.own_verdicts(reply, "upheld", quotable)
    if not all(isinstance(each["upheld"], list) for each in offered):
        raise verdict.NoVerdict('"upheld" must be a list.')
    lists = {frozenset(map(verdict.label_of, each["upheld"])) for each in offered}
    if len(lists) > 1 or not (upheld := lists.pop()) <= ids.keys():
        raise verdict.NoVerdict("Your reply does not hold exactly one list of labels from the ballot.")
    last = offered[-1]
    # What is optional is dropped if it makes no sense, rather than corrected.
    groups = (
        [each for each in last["same"] if isinstance(each, list)]
        if isinstance(last.get("same"), list)
        else []
    )
    return Judgment(
        order=tuple(ids.values()),
        winner=None,
        reason=verdict.with_names(last["reason"].strip(), ids) if isinstance(last.get("reason"), str) else "",
        upheld=tuple(each for label, each in ids.items() if label in upheld),
        reasons=verdict.remarks(last.get("reasons"), ids) or {},
        same=tuple(
            tuple(ids[label] for label in map(verdict.label_of, each) if label in ids) for each in groups
        ),
    )
