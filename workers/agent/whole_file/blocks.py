"""File blocks: a path on one line, then the whole file in a fence."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from workers.agent.text import fenced, split_lines

_OPENING = re.compile(r"(`{3,}|~{3,})([^`]*)")
_FILE_NAME = re.compile(r"[\w./@+-]*\.[A-Za-z]\w*")
_NOT_A_FILE = {"bash", "sh", "shell", "console", "diff", "patch", "output"}
_LONGEST_LABEL = 500


@dataclass(frozen=True)
class Block:
    """One file in a reply."""

    name: str | None
    text: str


def render(name: str, text: str) -> str:
    return f"{name}\n{fenced(text)}"


def parse(reply: str, shown: Collection[str]) -> list[Block]:
    """The reply's closed blocks, leaving out commands to run and diffs."""
    blocks = []
    for label, info, body in _fences(reply):
        language = re.split(r"[\s:]", info)[0].lower()
        name = _bare_name(re.split(r"[\s:=]", info)[-1], shown) or _bare_name(label, shown)
        if not name and language in _NOT_A_FILE:
            continue
        if language in ("diff", "patch") and PurePosixPath(name or "").suffix != f".{language}":
            continue
        if not name and body and (name := _name_in_first_line(body[0], shown)):
            body = body[1:]
        blocks.append(Block(name or _mentioned(label, shown), "".join(f"{line}\n" for line in body)))
    return blocks


def _fences(reply: str) -> Iterator[tuple[str, str, list[str]]]:
    """The line before each fence, what follows its opening, and its lines."""
    lines = iter(split_lines(reply))
    label = ""
    for line in lines:
        if not (opening := _OPENING.fullmatch(line.strip())):
            label = line.strip()[:_LONGEST_LABEL] or label
            continue
        margin = line[: len(line) - len(line.lstrip())]
        if (body := _until_closed(lines, opening[1], margin)) is not None:
            yield label, opening[2].strip()[:_LONGEST_LABEL], body
        label = ""


def _until_closed(lines: Iterator[str], fence: str, margin: str) -> list[str] | None:
    """A block's lines, or None if it never closes. A fence that names a language opens an inner block."""
    body: list[str] = []
    depth = 1
    for line in (line.removeprefix(margin) for line in lines):
        if line.startswith(fence) and (inner := _OPENING.fullmatch(line.rstrip())):
            depth += 1 if inner[2] else -1
        if depth == 0:
            return body
        body.append(line)
    return None


def _bare_name(label: str, shown: Collection[str]) -> str | None:
    """The path in a line that holds little else, such as `**File: calc.py**`."""
    label = re.sub(r"(?i)^(?:new )?(?:file(?:name)?|path):", "", label.strip("#*`:'\" "))
    name = label.strip("*`:'\" ").removeprefix("./")
    if name in shown:
        return name
    same_name = [other for other in shown if PurePosixPath(other).name == name]
    if len(same_name) == 1:
        return same_name[0]
    return name if _FILE_NAME.fullmatch(name) else None


def _name_in_first_line(line: str, shown: Collection[str]) -> str | None:
    name = _bare_name(line[:_LONGEST_LABEL].removeprefix("//"), shown)
    return name if name in shown else None


def _mentioned(sentence: str, shown: Collection[str]) -> str | None:
    """The one file that a sentence such as "Here is calc.py:" speaks of."""
    tokens = (token.rstrip(".") for token in re.findall(r"[\w./@+-]+", sentence))
    names = {name for token in tokens if (name := _bare_name(token, shown)) in shown}
    return names.pop() if len(names) == 1 else None
