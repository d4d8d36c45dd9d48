"""Finds the boxes in Markdown, and the lines that belong to each.

A CommonMark parser would not do: to it, a key indented too far is code and `-[ ]` is prose.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches

KEYS = ("id", "needs", "files", "verify", "difficulty", "serialize", "strategy")
TICKS = ("x", "X", "\u2713", "\u2714")
LINE_END = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")

_SPELLINGS = {key: key for key in KEYS} | {
    **{"file": "files", "need": "needs", "serialise": "serialize"},
    **dict.fromkeys(("depends", "depends on", "blocked by"), "needs"),
}
_NEAR_WORDS = ("fixes", "fails", "filter", "filters", "fields", "feeds", "seeds", "verified", "serializer")
_BULLET = r"(?:[-*+\u2022\u2013\u2014]|\d{1,9}[.)])"
_BOX = re.compile(
    rf"(?:[\s\ufeff]|\x1b\[[\d;]*m)*+(?P<bullet>#{{1,6}}|{_BULLET})?\s*+(?:\d{{1,9}}[.)]\s++)?\\?"
    r"\[(?P<mark>\s{0,3}+[xX\u2713\u2714~/?!>*-]?\s{0,3})\\?\](?![(:]|\[\S*+$)(?P<title>.*)"
)
_KEY = re.compile(
    rf"(?:{_BULLET}\s++|-)?(?P<mark>[*_`]{{0,3}})(?P<key>[A-Za-z]{{2,12}}(?:[ _-](?:on|by))?)(?:\(s\))?"
    r"(?:(?P=mark) ?[:\uff1a]| ?[:\uff1a](?P=mark)|(?P<open> ?:))(?P<value>.*)"
)
_FENCE = re.compile(rf"(?:{_BULLET}\s+)?(`{{3,}}+(?!.*`)|~{{3,}})")
_BREAK = re.compile(r"#{1,6}(\s|$)|[-*_=]{3,}$")
_UNSEEN = re.compile(r"[\ufeff\u200b]|\x1b\[[\d;]*m")
_NUMBER = re.compile(r"(?:\\?\* )?(\d+(?:\.\d+)*)\.? ")
_VALUE_BELOW = ("", "|", "|-", "\\")
ITEM = re.compile(rf"{_BULLET}\s+")


@dataclass
class Field:
    """A `key: value` line under a box, with the lines that continue it."""

    key: str
    line: int
    indent: int
    lines: list[str]
    fenced: bool = False


@dataclass
class Box:
    """A checkbox, and what is written under it."""

    line: int
    indent: int
    bullet: str
    mark: str
    column: int
    """Where its mark begins."""
    title: str
    parent: "Box | None" = None
    fields: list[Field] = field(default_factory=list)
    text: list[tuple[int, str]] = field(default_factory=list)
    steps: "list[Box]" = field(default_factory=list)
    """The boxes in its text."""

    @property
    def ticked(self) -> bool:
        return self.mark.strip() in TICKS

    def given(self, key: str) -> list[Field]:
        return [each for each in self.fields if each.key == key]


@dataclass
class Outline:
    """A file's boxes, and the mistakes found on the way."""

    boxes: list[Box] = field(default_factory=list)
    mistakes: list[tuple[int, str]] = field(default_factory=list)
    """Each with its line."""


@dataclass
class _Block:
    """One line, or a whole code fence."""

    line: int
    lines: list[str]
    after_blank: bool
    fenced: bool = False

    @property
    def indent(self) -> int:
        first = self.lines[0].lstrip("\ufeff").expandtabs(4)
        return len(first) - len(first.lstrip())

    @property
    def words(self) -> str:
        return _without_comment(_UNSEEN.sub("", self.lines[0]).replace("\xa0", " ").strip())


def outline(text: str, *, subtasks: bool = True) -> Outline:
    """Find a file's boxes. Without `subtasks`, only keys and indentation say which are tasks."""
    reader = _Reader()
    for block in _blocks(text, reader.found.mistakes):
        reader.read(block)
    boxes = reader.found.boxes
    if subtasks:
        _nest_by_number(boxes)
    # A box with no key is a step in the text of the task above it, unless that was ticked and it was not.
    task_of: dict[int, Box] = {}
    for box in boxes:
        above = task_of[box.parent.line] if box.parent and not box.fields else None
        task_of[box.line] = above if above and not (subtasks and above.ticked and not box.ticked) else box
    for box in reversed(boxes):
        if box.parent and task_of[box.line] is not box:
            indent = " " * max(box.indent, box.parent.indent + 2)
            box.parent.text += [(box.line, f"{indent}- [{box.mark}] {box.title}"), *box.text]
            box.parent.steps += [box, *box.steps]
    return Outline([box for box in boxes if task_of[box.line] is box], reader.found.mistakes)


def _nest_by_number(boxes: list[Box]) -> None:
    """Put task 2.1 under task 2, since Kiro may not indent it."""
    latest: dict[str, Box] = {}
    for box in boxes:
        if number := _NUMBER.match(box.title):
            latest[number[1]] = box
            box.parent = box.parent or latest.get(number[1].rpartition(".")[0])


def _blocks(text: str, mistakes: list[tuple[int, str]]) -> Iterator[_Block]:
    lines = enumerate((line.rstrip("\r\n") for line in LINE_END.split(text)), 1)
    after_blank = False
    for number, line in lines:
        words = line.lstrip("\ufeff").strip()
        fence, block = _FENCE.match(words), _Block(number, [line], after_blank)
        opens_comment = words.startswith("<!--") and "-->" not in words
        if fence or opens_comment:
            end = re.compile(rf"^\s*+{fence[1]}{fence[1][0]}*+\s*$" if fence else "-->")
            for _, inner in lines:
                block.lines.append(inner)
                if end.search(inner):
                    break
            else:
                what = "code fence" if fence else "comment"
                mistakes.append((number, f"this {what} hides the rest of the file. Close it."))
            block.fenced = True
        if words and not (words.startswith("<!--") and (opens_comment or words.endswith("-->"))):
            yield block
        after_blank = not words


class _Reader:
    """Takes a file's blocks in order, and gives each to its box."""

    def __init__(self) -> None:
        self.found = Outline()
        self._open: Box | None = None
        self._field: Field | None = None
        self._cut_off = False

    def read(self, block: _Block) -> None:
        box = None if block.fenced else _BOX.fullmatch(block.lines[0])
        key = None if block.fenced else _KEY.fullmatch(block.words)
        name = re.sub("[_-]", " ", key["key"].lower()) if key else ""
        last, self._field = self._field, None
        if box and (box["bullet"] or box["title"].startswith(" ")):
            self._start(block, box)
        elif key and name in _SPELLINGS:
            value = key["value"].removesuffix(key["mark"]) if key["open"] else key["value"]
            self._add_field(block, _SPELLINGS[name], value.strip())
        elif block.words.lstrip("-*+ ").lower() in ("serialize", "serialise") and not block.fenced:
            self._add_field(block, "serialize", "yes")
        elif last and _continues(last, block):
            last.fenced = block.fenced
            last.lines += block.lines[1:-1] if block.fenced else [block.words]
            self._field = None if block.fenced else last
        else:
            self._add_text(block, name)

    def _start(self, block: _Block, box: re.Match[str]) -> None:
        parent = self._open
        while parent and block.indent < parent.indent + 2:
            parent = parent.parent
        title = " ".join(
            _without_comment(re.sub(r"\x1b\[[\d;]*m", "", box["title"]).strip()).removesuffix("\\").split()
        )
        bullet = box["bullet"] or ""
        self._open = Box(block.line, block.indent, bullet, box["mark"], box.start("mark"), title, parent)
        self.found.boxes.append(self._open)

    def _owner(self, block: _Block) -> Box | None:
        box = self._open
        while box and box.parent and block.indent <= box.indent:
            box = box.parent
        return box

    def _add_field(self, block: _Block, key: str, value: str) -> None:
        if box := self._owner(block):
            self._field = Field(key, block.line, block.indent, [] if value in _VALUE_BELOW else [value])
            box.fields.append(self._field)
        elif self._cut_off and block.indent:
            remedy = "Indent the text above it, or move it up to its task."
            self.found.mistakes.append((block.line, f"`{key}` belongs to no task. {remedy}"))

    def _add_text(self, block: _Block, name: str) -> None:
        box = self._owner(block)
        if not (box and block.indent > box.indent) and _BREAK.match(block.words):
            self._open, self._cut_off = None, False
        elif box and _is_outside(box, block):
            self._open, self._cut_off = None, True
        elif box:
            gap = [""] if block.after_blank else []
            box.text += [(block.line, line.replace("\xa0", " ")) for line in [*gap, *block.lines]]
        if box and (meant := _misspelt(name)):
            remedy = f"Did you mean `{meant}`? If it is only text, drop the colon."
            self.found.mistakes.append((block.line, f"unknown key `{name}`. {remedy}"))


def _continues(last: Field, block: _Block) -> bool:
    """Whether this is more of the value of the key above."""
    if block.fenced:
        return not last.lines
    if last.lines and last.lines[-1].endswith("\\"):  # Before a sentence, it is Markdown's line break.
        return not block.after_blank and not re.match(r"[A-Z][a-z]* ", block.words)
    if last.lines and last.lines[-1].endswith((",", "&&", "|")):
        return not block.after_blank
    if last.lines and not ITEM.match(last.lines[0]):
        lined_up = block.indent > last.indent + len(last.key) and not block.after_blank
        return lined_up and last.key in ("files", "needs")
    listed = bool(ITEM.match(block.words)) and block.indent == last.indent > 0 and not block.after_blank
    return listed or block.indent > last.indent


def _is_outside(box: Box, block: _Block) -> bool:
    if block.indent > box.indent or box.bullet.startswith("#"):
        return False
    return block.after_blank or block.fenced or bool(ITEM.match(block.words))


def _misspelt(name: str) -> str | None:
    if not name or name in _NEAR_WORDS:
        return None
    near = get_close_matches(name, [key for key in _SPELLINGS if key not in ("file", "need")], 1, 0.8)
    return _SPELLINGS[near[0]] if near else None


def _without_comment(words: str) -> str:
    before, opened, _ = words.rpartition(" <!--")
    return before.rstrip() if opened and words.endswith("-->") else words
