"""Showing a part of many lines, with the way to the rest."""

from collections.abc import Sequence

from workers.agent.text import clip_middle
from workers.agent.tools.tool import ToolError


def page(
    lines: Sequence[str], offset: int, limit: int, count: int | None = None, numbered: bool = False
) -> str:
    """Up to `count` lines from the 1-based `offset`, in about `limit` characters."""
    start = max(offset, 1) - 1
    if lines and start >= len(lines):
        raise ToolError(f"offset {offset} is past the end: there are {len(lines)} lines.")
    shown: list[str] = []
    room = limit
    for number, line in enumerate(lines[start : start + count if count else None], start + 1):
        text = f"{number}\t{line}" if numbered else line
        room -= len(text) + 1
        if room < 0 and shown:
            break
        shown.append(clip_middle(text, limit, "Use grep to see within this line."))
    if (end := start + len(shown)) < len(lines):
        shown.append(f"[Lines {start + 1}-{end} of {len(lines)}. For the rest, use offset={end + 1}.]")
    return "\n".join(shown)
