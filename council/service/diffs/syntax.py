"""Marks the syntax in a diff's lines. Each side of a hunk is read alone, so the marks can be wrong."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Token, is_token_subtype
from pygments.util import ClassNotFound

from council.service.diffs.parsing import FileDiff, Line

MOST_CHARS = 300_000
"""Of one patch. Further files stay plain."""
_LONGEST_LINE = 1000
_KINDS = {
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Name.Tag: "keyword",
    Token.Literal.String: "string",
    Token.Literal.Number: "number",
    Token.Name.Function: "name",
    Token.Name.Class: "name",
    Token.Generic.Heading: "name",
}


def highlighted(files: Sequence[FileDiff]) -> list[FileDiff]:
    room, marked = MOST_CHARS, []
    for file in files:
        sizes = [len(line.text) for line in file.lines]
        if not file.generated and sum(sizes) <= room and max(sizes, default=0) <= _LONGEST_LINE:
            room -= sum(sizes)
            file = _file(file)
        marked.append(file)
    return marked


def _file(file: FileDiff) -> FileDiff:
    try:
        lexer = get_lexer_for_filename(file.path)
    except ClassNotFound:
        return file
    lines = list(file.lines)
    for is_remark, run in groupby(range(len(lines)), key=lambda place: file.lines[place].sign == "@"):
        places = [] if is_remark else list(run)
        for sign in "-+":
            side = [place for place in places if lines[place].sign in (sign, " ")]
            for place, line in zip(side, _marked(lexer, [lines[place] for place in side]), strict=True):
                lines[place] = line
    return file.model_copy(update={"lines": lines})


def _marked(lexer: Lexer, lines: Sequence[Line]) -> Iterator[Line]:
    text = "".join(f"{line.text}\n" for line in lines)
    kinds: list[str | None] = [None] * len(text)
    for start, token, value in lexer.get_tokens_unprocessed(text):
        kind = next((name for parent, name in _KINDS.items() if is_token_subtype(token, parent)), None)
        kinds[start : start + len(value)] = [kind] * len(value)
    start = 0
    for line in lines:
        colours, column = [], 0
        for kind, same in groupby(kinds[start : start + len(line.text)]):
            end = column + len(list(same))
            colours += [(column, end, kind)] if kind else []
            column = end
        start += len(line.text) + 1
        yield line._replace(colours=colours)
