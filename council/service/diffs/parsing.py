"""A git patch as files of numbered lines."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from strategies.evidence.kinds import is_generated

_HUNK = re.compile(r"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?")
_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {
    "new file": "added",
    "deleted file": "deleted",
    "rename from": "renamed",
}


class Line(NamedTuple):
    """A line of a diff."""

    sign: str
    """`+`, `-` or a space; or `@` for a remark, such as a hunk's header."""
    old: int | None
    new: int | None
    text: str
    colours: Sequence[tuple[int, int, str]] = ()
    """Where a token starts and ends, in characters, and its kind."""


class FileDiff(BaseModel):
    """What a patch does to one file."""

    path: str
    old_path: str | None = None
    status: Literal["added", "modified", "deleted", "renamed"] = "modified"
    mode: str | None = Field(None, description="Its new mode, unless that is a plain file's or unchanged.")
    generated: bool = False
    binary: bool = False
    blob: str | None = Field(None, description="Git's id of its new content, if that has changed.")
    lines: list[Line] = Field([], description="Each is [sign, old number, new number, text, colours].")


def parse_patch(patch: str) -> list[FileDiff]:
    files: dict[str, FileDiff] = {}
    for section in re.split(r"(?m)^(?=diff --git )", patch)[1:]:
        file = _file(section)
        if earlier := files.get(file.path):  # A file that becomes a symlink has two sections.
            file = file.model_copy(update={"status": "modified", "lines": earlier.lines + file.lines})
        files[file.path] = file
    return list(files.values())


def _file(section: str) -> FileDiff:
    header, mark, hunks = section.partition("\n@@")

    def field(name: str) -> str | None:
        found = re.search(rf"(?m)^(?:{name}) (.*)$", header)
        return found[1] if found else None

    # Unless the file is renamed, both halves of the first line name it.
    both = field("diff --git") or ""
    path = _unquoted(field("rename to") or both[len(both) // 2 + 1 :].replace("b/", "", 1))
    old_path, mode = field("rename from"), field("new mode") or field("new file mode")
    is_binary = re.search(r"(?m)^(Binary file|GIT binary patch)", header)
    return FileDiff(
        path=path,
        old_path=old_path and _unquoted(old_path),
        status=next((status for name, status in _STATUS.items() if field(name)), "modified"),
        mode=None if mode == "100644" and not field("new mode") else mode,
        generated=is_generated(path),
        binary=bool(is_binary),
        blob=index.split()[0].partition("..")[2] if (index := field("index")) else None,
        lines=list(_lines(f"@@{hunks}")) if mark else [],
    )


def _unquoted(path: str) -> str:
    """Git writes an unusual path as a C string, with its bytes in octal."""
    if not path.startswith('"'):
        return path
    return path[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="backslashreplace")


def _lines(hunks: str) -> Iterator[Line]:
    old = new = 0
    for line in hunks.removesuffix("\n").split("\n"):
        sign = line[:1]
        if hunk := _HUNK.match(line):  # An empty side gives the line before the hunk.
            old, new = int(hunk[1]) + bool(hunk[2]), int(hunk[3]) + bool(hunk[4])
        if sign not in ("+", "-", " "):
            yield Line("@", None, None, line)
            continue
        yield Line(sign, None if sign == "+" else old, None if sign == "-" else new, line[1:])
        old, new = old + (sign != "+"), new + (sign != "-")
