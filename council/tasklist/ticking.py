"""Ticks boxes in a task file that may have been edited since it was read."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from council.records.tasks import Task
from council.tasklist.outline import LINE_END, Box, outline
from council.tasklist.reading import own_id, part_of, text_of, verify_of
from council.tasklist.values import name_key


class Ticked(NamedTuple):
    """A task file's new text, with the tasks that were changed and those that were not found."""

    text: str
    changed: list[Task]
    missing: list[Task]
    """Those whose box could not be told."""


def tick(text: str, tasks: Sequence[Task], among: Sequence[Task], *, done: bool = True) -> Ticked:
    """Set the boxes of `tasks` and of their steps, and nothing else. `among` is the list as it was read."""
    lines, changed, missing = LINE_END.split(text), [], []
    boxes = outline(text).boxes
    known = [(box, own_id(box), name_key(box.title)) for box in boxes]
    # Once ticked, a box that was left open under a ticked task is one of that task's steps again.
    steps = [(step, None, name_key(step.title)) for box in boxes if box.ticked for step in box.steps]
    for task in tasks:
        title = name_key(task.title)
        fitting = [box for box, own, _ in known if own == task.id]
        titled = [box for box, _, its in ([*known, *steps] if task.part_of else known) if its == title]
        box = fitting[0] if len(fitting) == 1 else _pick(task, among, titled)
        if box is None:
            missing.append(task)
        elif box.ticked != done:
            its_steps = [(step, task.steps[step.title]) for step in box.steps if step.title in task.steps]
            for each, open_mark in [(box, "-" if task.started else " "), *its_steps]:
                line, mark = lines[each.line - 1], "x" if done else open_mark
                if each.ticked != done:
                    lines[each.line - 1] = line[: each.column] + mark + line[each.column + len(each.mark) :]
            changed.append(task)
    return Ticked("".join(lines), changed, missing)


def _pick(task: Task, among: Sequence[Task], boxes: list[Box]) -> Box | None:
    """Among boxes with its title. A wrong tick would hide work that was never done, so doubt ticks none."""
    namesakes = [other for other in among if name_key(other.title) == name_key(task.title)]
    if len(boxes) == 1 and len(namesakes) <= 1:
        return boxes[0]
    likeness = _likeness(task.verify, task.text, task.part_of)
    alike = [box for box in boxes if _likeness(verify_of(box), text_of(box), part_of(box)) == likeness]
    twins = [
        other.id for other in namesakes if _likeness(other.verify, other.text, other.part_of) == likeness
    ]
    return alike[twins.index(task.id)] if task.id in twins and len(alike) == len(twins) else None


def _likeness(verify: str | None, text: str, parent: str | None) -> tuple[str | None, ...]:
    """What tells two tasks of one title apart, and does not change when their steps are ticked."""
    return parent or verify, re.sub(r"- \[[^\]]{0,7}\] ", "", text)
