"""The parts of a view. Every string is plain text, so only a writer ever deals with escaping."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

Tone = Literal["plain", "good", "bad"]


class Detail(IntEnum):
    """The shortest view that a block is part of."""

    SUMMARY = 0
    """What is printed when a job ends."""
    SHOW = 1
    REPORT = 2


@dataclass(frozen=True)
class Line:
    """A sentence or a few, after an optional label."""

    text: str
    label: str = ""
    tone: Tone = "plain"
    detail: Detail = Detail.SUMMARY


@dataclass(frozen=True)
class Table:
    """Rows of short cells."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    detail: Detail = Detail.SUMMARY


@dataclass(frozen=True)
class Verbatim:
    """Text whose lines matter: a task, an answer, a patch or a command's output."""

    text: str
    title: str
    kind: Literal["prose", "diff", "output"] = "prose"
    folded: bool = False
    """Closed until the reader asks for it, and the first to be shortened."""
    repeated: bool = False
    """The outcome holds it too. It is here for comparison."""
    detail: Detail = Detail.REPORT
    brief: str | None = None
    """What a terminal shows, if not all of it."""


@dataclass(frozen=True)
class Section:
    """Blocks under a heading."""

    title: str
    blocks: Sequence["Block"]
    tone: Tone = "plain"
    cards: Sequence["Section"] = ()
    """Subsections, side by side where there is room."""
    aside: bool = False
    """Left out of the text for a pull request."""


Block = Line | Table | Verbatim
