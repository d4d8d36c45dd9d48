"""Shortening, splitting and aligning text, and making it safe to print or to put in a prompt."""

import os
import re
from collections.abc import Iterable, Sequence

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text without colours, and with any other character that a terminal would obey spelt out."""
    text = _COLOURS.sub("", text).replace("\r\n", "\n")
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def path_as_text(path: str) -> str:
    """The path as a record can hold it, with any byte that is not UTF-8 spelt out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def escape_tags(text: str, names: str) -> str:
    """Escape the tags that match `names`, so that the text cannot open or close a block of a prompt."""
    return re.sub(rf"<(?=\s*/?\s*(?:{names}))", "&lt;", text, flags=re.IGNORECASE)


def one_line(text: str, width: int) -> str:
    """The start of the text on one line of at most `width` characters, for a table or a log."""
    words = " ".join(text[: width * 4].split())
    return words if len(words) <= width and len(text) <= width * 4 else f"{words[: width - 3]}..."


def clip_end(text: str, limit: int, mark: str = "[clipped: {:,} more characters]") -> str:
    """The first `limit` characters, and a mark that says how many more there were.

    Clipped work is shown to later legs and hashed with their inputs, so the mark must not change.
    """
    hidden = len(text) - limit
    return text if hidden <= 0 else f"{text[:limit]}\n{mark.format(hidden)}"


def clip_middle(text: str, limit: int, advice: str) -> str:
    """The start and the end of the text, around a mark that says how to see the rest."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out. {advice}]\n{text[-half:]}"


def columns(rows: Iterable[Sequence[str]]) -> str:
    """Aligned, and never cut or wrapped, so that it reads the same in a pipe."""
    cells = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def some(paths: Iterable[str], limit: int = 5) -> str:
    """The first few paths, quoted so that they are safe to print."""
    names = sorted(paths)
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(repr, names[:limit])) + more


def split_commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def commas_as_list(value: object) -> object:
    """Read the text "a, b" as a list, and leave any other value alone. For pydantic's `BeforeValidator`."""
    return split_commas(value) if isinstance(value, str) else value
