"""The parts of a report. Every string is plain text, so only a writer ever deals with escaping."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["plain", "good", "bad"]


@dataclass(frozen=True)
class Line:
    text: str
    label: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[str]]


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


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]
    tone: Tone = "plain"
    cards: Sequence["Section"] = ()
    """Subsections, side by side where there is room."""


Block = Line | Table | Verbatim
