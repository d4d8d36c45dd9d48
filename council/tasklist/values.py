"""What people mean by the text after a key."""

import re
from textwrap import dedent
from unicodedata import normalize

from council.tasklist.outline import ITEM, Field

_SPAN = re.compile(r"(?<!`)(`{1,3}+)(.+?)(?<!`)\1(?!`)")
_NOTHING = ("", "-", "\u2013", "\u2014", "[]", "none", "nothing", "n/a")
_NO_COMMAND = (*_NOTHING, "todo", "tbd", "manual", "manually", "skip", "no", "...", "?")
_LOOKS_LIKE_A_PATH = re.compile(r"\*|/$|\.\w{1,12}$|file$")


def plain(text: str) -> str:
    """The text without Markdown's marks, quotes and a final full stop."""
    return " ".join(re.sub(r"[`*\\\"'\u2018\u2019\u201c\u201d]", "", text).split()).strip("_~.:; ")


def name_key(text: str) -> str:
    """The same for any two ways of typing one title."""
    return normalize("NFC", plain(text).casefold())


def items(field: Field) -> list[str]:
    """One for each bullet, with wrapped lines joined."""
    found: list[list[str]] = []
    for line in filter(None, map(str.strip, field.lines)):
        bullet = ITEM.match(line)
        if found and not bullet and found[-1][-1].endswith(("\\", ",", "&&", "|")):
            found[-1].append(line)
        else:
            found.append([line[bullet.end() if bullet else 0 :]])
    # A backslash continues a command, or is Markdown's line break. `find -exec` ends with one and more.
    return [" ".join(line.removesuffix("\\").rstrip() for line in lines) for lines in found]


def is_nothing(text: str) -> bool:
    return name_key(text).strip("()") in _NOTHING


def command(field: Field) -> str | None:
    """The field as one shell command. If it lists several, all must pass."""
    if field.fenced:
        script = re.sub(r"(?m)^\$ ", "", dedent("\n".join(field.lines))).strip()
        return f"set -e\n{script}" if "\n" in script else script or None
    commands = [each for item in items(field) for each in _commands(item) if each.lower() not in _NO_COMMAND]
    if len(commands) > 1:
        commands = [f"({each}\n)" if re.search(r"[;|&#]", each) else each for each in commands]
    return " && ".join(commands) or None


def _commands(text: str) -> list[str]:
    if re.match(r"(?i)(run )?[*_]{0,2}`", text) and (spans := _SPAN.findall(text)):
        between = _SPAN.sub("\0", text).split("\0")[1:]
        if any(re.match(r"\s*(&|\||;\s*(true|:|exit)\b)", each) for each in between):
            return [_SPAN.sub(r"\2", text[text.index("`") :])]
        # Other code in a remark, as in "`make` (needs `gcc`)", is no command.
        joined = (bool(re.fullmatch(r"[\s,;]*+(and )?(then )?", each)) for each in between[:-1])
        count = [*joined, False].index(False) + 1
        return [code.strip().removeprefix("$ ") for _, code in spans[:count]]
    quoted = re.fullmatch(r"\"([^\"$]*)\"|'([^']*)'|\*\*(.+)\*\*", text)
    return [next(filter(None, quoted.groups()), "") if quoted else text.removeprefix("$ ")]


def paths(field: Field) -> list[str]:
    found: list[str] = []
    for item in items(field):
        if spans := [code.strip() for _, code in _SPAN.findall(item)]:
            item = _SPAN.sub(lambda span: f",{span[2]}," if "," in span[2] else f',"{span[2]}",', item)
        item = re.sub(r"\[([^\[\]]+)\]\([^()]*\)", r"\1", item)
        if re.fullmatch(r"\[[^\[\]]*\]", item):
            item = item[1:-1]
        for part in re.findall(r"(?:\{[^{}]*\}|[^,;])+", item):
            found += _paths_in(part.strip(), among_code=bool(spans))
    return [re.sub(r"\\([_*\[\]])", r"\1", path).replace("\\", "/").removeprefix("./") for path in found]


def _paths_in(part: str, *, among_code: bool) -> list[str]:
    if quoted := re.fullmatch(r"[\"'\u201c\u2018](.+)[\"'\u201d\u2019]|\*\*([^*/]+\.\w+)\*\*", part):
        part, among_code = (quoted[1] or quoted[2]).strip(), False
    part = re.sub(r"(^| )(\([^()]*\)$|[-#\u2013\u2014] .*)|(?<=\w)\.$", "", part).strip()
    words = [word for word in part.split() if word not in ("and", "&")]
    if all(_LOOKS_LIKE_A_PATH.search(word) for word in words):
        return words
    return [] if among_code and (len(words) > 1 or part == "or") else [part.removeprefix("and ")]
