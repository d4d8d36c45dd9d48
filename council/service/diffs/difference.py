"""How one candidate's files differ from another's.

Both patches start from the same files, and between them show every line that either changes. So their hunks
are enough, and the snapshot need not be fetched.
"""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from council.service.diffs.parsing import FileDiff, Line

_CONTEXT = 3
_UNSEEN = "\n"
"""Stands before the number of a line that follows lines which no hunk shows. No real line holds it."""


class _Row(NamedTuple):
    number: int
    text: str


def difference(reference: Sequence[FileDiff], own: Sequence[FileDiff]) -> list[FileDiff]:
    """The diff from the reference's tree to the other's."""
    theirs, ours = ({file.old_path or file.path: file for file in files} for files in (reference, own))
    found = (_between(theirs.get(name), ours.get(name), name) for name in sorted(theirs.keys() | ours.keys()))
    return [file for file in found if file]


def _between(theirs: FileDiff | None, ours: FileDiff | None, name: str) -> FileDiff | None:
    either = [file for file in (theirs, ours) if file]
    had, has = (file.status != "deleted" if file else either[0].status != "added" for file in (theirs, ours))
    before, after = (file or FileDiff(path=name) for file in (theirs, ours))
    base = {line.old: line.text for file in either for line in file.lines if line.old}
    differs = before.blob != after.blob
    file = FileDiff(
        path=after.path,
        old_path=before.path if before.path != after.path else None,
        status="added" if has and not had else "deleted" if had and not has else "modified",
        mode=(after.mode or "100644") if before.mode != after.mode and has else None,
        generated=either[0].generated,
        binary=differs and (after.binary or before.binary),
        blob=after.blob,
        lines=list(_compared(list(_version(base, before)), list(_version(base, after)))),
    )
    if differs and had and has and not (file.lines or file.binary):
        file.lines.append(
            Line("@", None, None, "Differs only in a final newline, or in bytes that are not UTF-8.")
        )
    return file if file.lines or file.binary or file.mode or file.old_path or had != has else None


def _version(base: dict[int, str], file: FileDiff) -> Iterator[_Row]:
    """The file as this patch leaves it, as far as either patch shows it."""
    removed, added, growth = set(), dict[int, list[str]](), 0
    for line in file.lines:
        if line.sign == "-":
            removed.add(line.old)
            growth -= 1
        elif line.sign == "+" and line.new:
            before = line.new - growth  # The base's line that follows it.
            added.setdefault(before, []).append(line.text)
            growth += 1
    growth = last = 0
    for old in sorted(base.keys() | added.keys()):
        if old > last + 1:
            yield _Row(0, f"{_UNSEEN}{last}")
        for text in added.get(old, ()):
            yield _Row(old + growth, text)
            growth += 1
        if old in removed:
            growth -= 1
        elif old in base:
            yield _Row(old + growth, base[old])
        last = old


def _compared(theirs: Sequence[_Row], ours: Sequence[_Row]) -> Iterator[Line]:
    matcher = SequenceMatcher(None, [row.text for row in theirs], [row.text for row in ours])
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        yield Line("@", None, None, "@@")
        for tag, start, end, own_start, own_end in group:
            old, new = theirs[start:end], ours[own_start:own_end]
            if tag == "equal":
                pairs = zip(old, new, strict=True)
                lines = [Line(" ", left.number, right.number, right.text) for left, right in pairs]
            else:
                lines = [Line("-", row.number, None, row.text) for row in old]
                lines += [Line("+", None, row.number, row.text) for row in new]
            yield from (
                Line("@", None, None, "@@") if each.text.startswith(_UNSEEN) else each for each in lines
            )
