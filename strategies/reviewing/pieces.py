"""Cutting a change's diff into pieces of a size that a model can be shown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from council.records.review import ChangedFile

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_LEAST_ROOM = 100


@dataclass(frozen=True)
class Piece:
    """A file's diff, or a run of it that opens with the file's header."""

    path: str
    text: str
    first_line: int = 0
    last_line: int = 0
    """With `first_line`, the lines of the changed file that it covers."""

    def distance(self, line: int) -> int:
        return max(0, self.first_line - line, line - self.last_line)


def pieces(file: ChangedFile, chars: int) -> Iterator[Piece]:
    """Runs of about `chars` at most. One that starts within a hunk says at which line."""
    header, mark, hunks = file.diff.partition("\n@@")
    if not mark:
        yield Piece(file.path, file.diff)
        return
    room = max(_LEAST_ROOM, chars - len(header))
    held: list[str] = []
    size = old = new = first = 0
    for line in f"@@{hunks}".removesuffix("\n").split("\n"):
        hunk = _HUNK.match(line)
        # A line that is longer than a piece, as a minified file's is, goes on in the next.
        for start in range(0, len(line) or 1, room):
            part = line[start : start + room]
            if len(held) > 1 and size + len(part) > room:
                yield Piece(file.path, "\n".join([header, *held, ""]), first, new - 1)
                held, size, first = [] if hunk else [f"@@ -{old} +{new} @@ (continued)"], 0, new
            held.append(part)
            size += len(part) + 1
        if hunk:
            old, new = int(hunk[1]), int(hunk[2])
            first = new if len(held) == 1 else first
        else:
            old, new = old + line.startswith((" ", "-")), new + line.startswith((" ", "+"))
    yield Piece(file.path, "\n".join([header, *held, ""]), first, new - 1)


def removed_lines(file: ChangedFile) -> set[int]:
    """The numbers, in the base, of the lines that the change removes."""
    removed, old = set(), 0
    for line in ("@@" + file.diff.partition("\n@@")[2]).split("\n"):
        if hunk := _HUNK.match(line):
            old = int(hunk[1])
        elif line.startswith(("-", " ")):
            removed |= {old} if line[0] == "-" else set()
            old += 1
    return removed
