"""Telling part of a file from the whole: written as it is, an excerpt would delete the rest."""

import re

from workers.agent.text import split_lines

_COMMENT = re.compile(r"(?:#|//|/\*|<!--|^--|^[*;%(\[])\s*(.{0,200})")
_ELLIPSIS = re.compile(r"^(?:\.\.\.|…)(?:$|\s)|(?:\.\.\.|…)\W*$")
_LEFT_OUT = re.compile(
    r"\b(?:rest of|unchanged|omitted|as before|no changes|(?:remains?|stays?) the same"
    r"|(?:existing|remaining|previous|other) (?:code|content|functions|methods|imports|lines))\b",
    re.IGNORECASE,
)


def excerpt_problem(name: str, old: str, new: str, reply: str) -> str | None:
    """What to tell the member, if `new` looks like only a part of the file that holds `old`."""
    before, after = _lines(old), _lines(new)
    added = set(after) - set(before)
    placeholders = [line for line in after if line in added and _is_placeholder(line)]
    # A comment that only sounds like a placeholder takes the place of nothing.
    if placeholders and len(after) - len(placeholders) < len(before):
        return f"In {name}, `{placeholders[0][:80]}` stands for lines that you must write out."
    consent = f"Shortened on purpose: {name}"
    if len(before) - len(after) >= max(2, len(after)) and consent.lower() not in reply.lower():
        return (
            f"Your {name} has {len(after)} of the file's {len(before)} lines, so the rest would be deleted. "
            f'Only if you mean that, end your reply with "{consent}".'
        )
    return None


def _lines(text: str) -> list[str]:
    return [line.strip() for line in split_lines(text) if line.strip()]


def _is_placeholder(line: str) -> bool:
    if comment := _COMMENT.search(line):
        return bool(_ELLIPSIS.search(comment[1]) or _LEFT_OUT.search(comment[1]))
    return bool(_ELLIPSIS.match(line))
