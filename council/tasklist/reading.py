"""From a task file's text to its tasks."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from textwrap import dedent
from typing import TypeVar, get_args

from council.errors import CouncilError
from council.records.roster import Difficulty
from council.records.tasks import Task
from council.tasklist import values
from council.tasklist.outline import Box, outline

MAX_BYTES = 256 * 1024
MAX_TASKS = 500
MAX_LINE = 8000

T = TypeVar("T")

_DIFFICULTIES = {name: name for name in get_args(Difficulty)} | {"medium": "moderate", "hard": "difficult"}
_STRATEGIES = {name: name for name in ("solo", "compete", "ladder")}
_SWITCH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_SEPARATOR = re.compile(r"([,;](?: and | )?| and | & )")


class _Mistake(Exception):
    """A line's number, and what is wrong there."""


def parse(text: str, source: str, *, verify: str | None = None, subtasks: bool = True) -> list[Task]:
    """Read a task file's tasks, in file order, ticked ones too.

    `source` names the file in errors, and `verify` is the default.
    """
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise CouncilError(f"{source}: is over the limit of {MAX_BYTES // 1024} KiB. Split it.")
    try:
        boxes = _boxes(text, subtasks)
        ids = _ids(boxes)
        names = _Names(boxes, ids)
        return [_task(box, task_id, names, verify) for box, task_id in zip(boxes, ids, strict=True)]
    except _Mistake as mistake:
        raise CouncilError("{}:{}: {}".format(source, *mistake.args)) from None


def own_id(box: Box) -> str | None:
    """What its `id` line says, made fit to be part of a leg's id."""
    typed = values.plain(" ".join(line for field in box.given("id") for line in field.lines))
    return (typed if re.fullmatch(r"\w[\w.-]{0,59}", typed) else _slug(typed)) if typed else None


def verify_of(box: Box) -> str | None:
    return next(map(values.command, box.given("verify")), None)


def part_of(box: Box) -> str | None:
    return box.parent.title if box.parent and not box.fields else None


def text_of(box: Box) -> str:
    return dedent("\n".join(line for _, line in sorted(box.text, key=lambda each: each[0]))).strip()


def _boxes(text: str, subtasks: bool) -> list[Box]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if "\0" in line:
            raise _Mistake(number, "is not plain text. Save the file as UTF-8.")
        if len(line) > MAX_LINE:
            raise _Mistake(number, f"is over the limit of {MAX_LINE} characters a line. Wrap it.")
    found = outline(text, subtasks=subtasks)
    if found.mistakes:
        raise _Mistake(*min(found.mistakes))
    # An empty box at the end of a list is what an editor leaves after Enter.
    boxes = [box for box in found.boxes if box.title or box.fields or box.text]
    if len(boxes) > MAX_TASKS:
        raise _Mistake(boxes[MAX_TASKS].line, f"a file holds {MAX_TASKS} tasks at most. Split it.")
    return boxes


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", values.name_key(text)))[:40].strip("-") or "task"


def _ids(boxes: list[Box]) -> list[str]:
    owns = [own_id(box) for box in boxes]
    taken: dict[str, int] = {}
    for box, own in zip(boxes, owns, strict=True):
        if own and taken.setdefault(own.casefold(), box.line) != box.line:
            first = taken[own.casefold()]
            raise _Mistake(box.given("id")[0].line, f"the task on line {first} has the id {own!r} already.")
    shared = Counter(_slug(box.title) for box, own in zip(boxes, owns, strict=True) if not own)
    ids = []
    for box, own in zip(boxes, owns, strict=True):
        slug = _slug(box.title)
        if not own and (shared[slug] > 1 or slug in taken):
            numbered = (f"{slug}-{number}" for number in range(1, 2 * MAX_TASKS + 2))
            slug = next(each for each in numbered if each not in taken and each not in shared)
            taken[slug] = box.line
        ids.append(own or slug)
    return ids


class _Names:
    """A task answers to its id, or else its title, or else the number of its bullet."""

    def __init__(self, boxes: list[Box], ids: list[str]) -> None:
        numbers, titles = defaultdict(list), defaultdict(list)
        for box, task_id in zip(boxes, ids, strict=True):
            titles[values.name_key(box.title)].append(task_id)
            if box.bullet[:-1].isdigit():
                numbers[box.bullet[:-1]].append(task_id)
        self._ids = {**numbers, **titles, **{task_id.casefold(): [task_id] for task_id in ids}}
        self._most_parts = min(max((len(_SEPARATOR.split(title)) for title in titles), default=1), 21)

    def resolve(self, typed: str) -> Iterator[str]:
        """Titles may hold commas, so the longest run of words that names a task wins."""
        parts, start = _SEPARATOR.split(typed), 0
        while start < len(parts):
            for end in range(min(len(parts), start + self._most_parts), start, -2):
                name = "".join(parts[start:end])
                if fitting := self._fitting(name):
                    break
            if len(fitting) == 1:
                yield fitting[0]
            elif not values.is_nothing(name):
                yield values.plain(name)
            start = end + 1

    def _fitting(self, name: str) -> list[str]:
        return self._ids.get(values.name_key(name)) or self._ids.get(values.name_key(name.strip("#[] ")), [])


def _task(box: Box, task_id: str, names: _Names, default_verify: str | None) -> Task:
    mark = box.mark.strip()
    if mark not in ("", "-") and not box.ticked:
        raise _Mistake(box.line, f"[{mark}] is neither open nor done. Write [ ] or [x].")
    if not box.title:
        raise _Mistake(box.line, "this task has no title. Write one after its box.")
    for key in ("id", "verify", "difficulty", "serialize", "strategy"):
        if again := box.given(key)[1:]:
            remedy = "Join the commands with &&." if key == "verify" else "Keep one."
            raise _Mistake(again[0].line, f"the task on line {box.line} has `{key}` twice. {remedy}")
    if part_of(box) and box.parent:
        default_verify = default_verify or verify_of(box.parent)
    needs = (item for field in box.given("needs") for item in values.items(field))
    return Task(
        id=task_id,
        title=box.title,
        text=text_of(box),
        needs=list(dict.fromkeys(need for item in needs for need in names.resolve(item))),
        files=list(dict.fromkeys(path for field in box.given("files") for path in values.paths(field))),
        verify=verify_of(box) if any(each.lines for each in box.given("verify")) else default_verify,
        difficulty=_choice(box, "difficulty", _DIFFICULTIES),
        serialize=bool(_choice(box, "serialize", _SWITCH)),
        strategy=_choice(box, "strategy", _STRATEGIES),
        done=box.ticked,
        started=mark == "-",
        steps={step.title: step.mark for step in box.steps if not step.ticked},
        part_of=part_of(box),
        line=box.line,
    )


def _choice(box: Box, key: str, choices: Mapping[str, T]) -> T | None:
    for field in box.given(key):
        typed = values.name_key(re.split(r" [#(]", " ".join(values.items(field)))[0])
        if typed in choices:
            return choices[typed]
        if not values.is_nothing(typed):
            valid = ", ".join(dict.fromkeys(str(each).lower() for each in choices.values()))
            raise _Mistake(field.line, f"`{key}` cannot be {typed[:80]!r}. Choose from {valid}.")
    return None
