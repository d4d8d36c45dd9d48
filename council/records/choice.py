"""What the user did with a job's candidates."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from council.records.base import Record, Value


class JudgesPick(Value):
    """The one candidate that a judge picked, and whether the user took that patch."""

    model: str
    leg: str
    taken: bool


class Choice(Record):
    """One apply, commit to a branch or undo. It holds all that `council stats` needs of its job's patches."""

    action: Literal["applied", "branched", "undone"]
    at: datetime
    leg: str | None
    """None for a result that is no single leg's, such as a task list's."""
    overruled: bool = False
    """It is another patch than the winner's, or one that a judge refused."""
    picks: tuple[JudgesPick, ...] = ()
    wrote_it: dict[str, bool] = {}
    """In `compete`, for each member that ran, in roster order: whether it wrote this patch by itself."""


def read_choices(lines: str) -> tuple[Choice, ...]:
    return tuple(map(Choice.model_validate_json, filter(None, lines.split("\n"))))


def standing(choices: Iterable[Choice]) -> list[Choice]:
    """The choices that were not undone, oldest first. An undo is of files, so it leaves branches alone."""
    kept: list[Choice] = []
    for choice in choices:
        if choice.action == "undone":
            kept = [each for each in kept if (each.action, each.leg) != ("applied", choice.leg)]
        else:
            kept.append(choice)
    return kept
