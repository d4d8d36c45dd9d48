"""A report as GitHub's Markdown, short enough for a pull request. No text in it can become markup."""

import html
import re
from collections.abc import Iterator, Sequence

from council.text import printable
from council.views.blocks import Block, Line, Section, Table, Verbatim

MAX_BYTES = 64_000
"""GitHub takes 65,536 characters. Bytes are never fewer, and the rest is for a few words of the user's."""

_ROOMS = (MAX_BYTES, 10_000, 7000, 4000, 2000, 1000, 500, 250)
_MAX_ROWS, _MAX_LINE = 100, 1500
"""Once it has to be shortened."""
_SHORTENED = "*Shortened to fit a pull request. `council report --format html` has everything.*\n"

_WORD = re.compile(r"([\w@#:/.?=%+~-]+)")
# Mentions, issues and addresses: GitHub links these even when escaped, but never within a code span.
_LINKED = re.compile(r"@|#\d|://|www\.|gh-\d", re.IGNORECASE)
_MARKUP = re.compile(r"[\\*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARK = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[-+]))")


def write_markdown(title: str, sections: Sequence[Section]) -> str:
    """Long texts are cut ever shorter until it fits. Failing that, it ends early, after a whole block."""
    for room in _ROOMS:
        text = ""
        for part in _parts(title, sections, room):
            if len((text + part).encode()) + 2 + len(_SHORTENED) > MAX_BYTES:
                break
            text += part + "\n\n"
        else:
            break
    return text[:-1] if room == MAX_BYTES else text + _SHORTENED


def _parts(title: str, sections: Sequence[Section], room: int) -> Iterator[str]:
    """`room` is the most characters of any one text."""
    yield f"## {_inline(title, room)}"
    for index, section in enumerate(each for each in sections if not each.aside):
        # What was decided matters more than what lost.
        yield from _section(section, "###", room * 6 if index == 0 else room)


def _section(section: Section, level: str, room: int) -> Iterator[str]:
    yield f"{level} {_inline(section.title, room)}"
    for block in section.blocks:
        if not (isinstance(block, Verbatim) and block.repeated):
            yield _block(block, room)
    for card in section.cards:
        yield from _section(card, level + "#", room)


def _block(block: Block, room: int) -> str:
    if isinstance(block, Line):
        label = f"**{_inline(block.label, room)}:** " if block.label else ""
        return label + _inline(block.text, room)
    return _table(block, room) if isinstance(block, Table) else _verbatim(block, room)


def _table(table: Table, room: int) -> str:
    shown = table.rows if room >= MAX_BYTES else table.rows[:_MAX_ROWS]
    head, *rows = ([_inline(cell, room) for cell in row] for row in (table.head, *shown))
    lines = ["| " + " | ".join(row) + " |" for row in (head, ["---"] * len(head), *rows)]
    left_out = len(table.rows) - len(shown)
    return "\n".join(lines) + (f"\n\n*And {left_out:,} more rows.*" if left_out else "")


def _verbatim(block: Verbatim, room: int) -> str:
    room = room // 4 if block.folded and room < MAX_BYTES else room
    # A runner says at the end what went wrong.
    kept = block.text[-room:] if block.kind == "output" else block.text[:room]
    text = printable(kept).removesuffix("\n")
    # GitHub's parser stops counting a fence at 255, so a run that long has to be broken up.
    text = re.sub(r"`{80}(?=`)", "\\g<0>\u200b", text)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = f"{fence}{'diff' if block.kind == 'diff' else 'text'}\n{text}\n{fence}"
    if len(kept) < len(block.text):
        body += f"\n\n*Cut: {len(kept):,} of {len(block.text):,} characters are shown.*"
    if block.folded:
        title = html.escape(" ".join(printable(block.title).split()))
        title = f"<code>{title}</code>" if _LINKED.search(title) else title
        return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
    return f"**{_inline(block.title, room)}**\n\n{body}"


def _inline(text: str, room: int) -> str:
    """On one line, for a paragraph, a heading or a cell."""
    room = room if room >= MAX_BYTES else min(room, _MAX_LINE)
    words = " ".join(printable(text[:room]).split()) + ("…" if len(text) > room else "")
    pieces = [
        f"`{piece}`" if index % 2 and _LINKED.search(piece) else _escaped(piece)
        for index, piece in enumerate(_WORD.split(words))
    ]
    return _LIST_MARK.sub(r"\g<0>\\", "".join(pieces))


def _escaped(text: str) -> str:
    # As an entity, a backtick cannot pair with those of a code span.
    return html.escape(_MARKUP.sub(r"\\\g<0>", text), quote=False).replace("`", "&#96;")
