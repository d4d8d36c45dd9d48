"""Ticks boxes in a task file that may have been edited since it was read."""

from collections.abc import Sequence
from typing import NamedTuple

from council.records.tasks import Task
from council.tasklist.outline import LINE_END, Box, outline
from council.tasklist.reading import TICKS, own_id, text_of, verify_of
from council.tasklist.values import name_key


class Ticked(NamedTuple):
    text: str
    changed: list[Task]
    missing: list[Task]
    """Those whose box could not be told."""


def tick(text: str, tasks: Sequence[Task], among: Sequence[Task], *, done: bool = True) -> Ticked:
    """Set the boxes of `tasks` and change nothing else. `among` is the whole list as it was read."""
    lines, changed, missing = LINE_END.split(text), [], []
    known = [(box, own_id(box), name_key(box.title)) for box in outline(text).boxes]
    for task in tasks:
        title = name_key(task.title)
        fitting = [box for box, own, _ in known if own == task.id]
        box = fitting[0] if len(fitting) == 1 else _pick(task, among, [b for b, _, t in known if t == title])
        if box is None:
            missing.append(task)
        elif (box.mark.strip() in TICKS) != done:
            line = lines[box.line - 1]
            mark = "x" if done else " "
            lines[box.line - 1] = line[: box.column] + mark + line[box.column + len(box.mark) :]
            changed.append(task)
    return Ticked("".join(lines), changed, missing)


def _pick(task: Task, among: Sequence[Task], boxes: list[Box]) -> Box | None:
    """Among boxes with its title. A wrong tick would hide work that was never done, so doubt ticks none."""
    namesakes = [other for other in among if name_key(other.title) == name_key(task.title)]
    if len(boxes) == 1 and len(namesakes) <= 1:
        return boxes[0]
    alike = [box for box in boxes if (verify_of(box), text_of(box)) == (task.verify, task.text)]
    twins = [other.id for other in namesakes if (other.verify, other.text) == (task.verify, task.text)]
    return alike[twins.index(task.id)] if task.id in twins and len(alike) == len(twins) else None
