"""What a patch changes, file by file, counted from the tree that members started on."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

from council.records.project import Patch


@dataclass(frozen=True)
class Change:
    """What a patch does to one file."""

    path: str
    is_new: bool
    is_gone: bool
    added: tuple[str, ...]
    """Lines without their indentation. One that only moved within the file is in neither list."""
    removed: tuple[str, ...]
    diff: str = field(default="", compare=False)
    """The file's part of the patch, which is counted from the snapshot."""


@dataclass(frozen=True)
class _Diff:
    """From the snapshot."""

    text: str = ""
    existed: bool = True
    exists: bool = True
    gained: Counter[str] = field(default_factory=Counter)
    """Negative for a line that was lost."""


def has_changes(start: Patch, patch: Patch) -> bool:
    """Whether a member that began on `start` left a patch, and another one than that."""
    return bool(patch) and patch != start


def changes(start: Patch, patch: Patch) -> list[Change]:
    before, after = _diffs(start), _diffs(patch)
    found = []
    for path in sorted(before.keys() | after.keys()):
        existed = (before.get(path) or after[path]).existed
        untouched = _Diff(existed=existed, exists=existed)
        old, new = before.get(path, untouched), after.get(path, untouched)
        if old != new:
            added, removed = (new.gained - old.gained).elements(), (old.gained - new.gained).elements()
            found.append(Change(path, not old.exists, not new.exists, tuple(added), tuple(removed), new.text))
    return found


def diff_since(start: Patch, patch: Patch) -> str:
    """The part of `patch` for the files in which it differs from `start`, still counted from the snapshot."""
    return "".join(
        each.diff or f"{each.path} is gone, or as in the snapshot again.\n" for each in changes(start, patch)
    )


def _diffs(patch: Patch) -> dict[str, _Diff]:
    sections = re.split(r"(?m)^(?=diff --git )", patch.readable)[1:]
    # A file that becomes a symlink has two sections under one header.
    texts = ["".join(same) for _, same in groupby(sections, key=lambda text: text.partition("\n")[0])]
    diffs = {}
    for file, text in zip(patch.files, texts, strict=True):
        if file.old_path:
            diffs[file.old_path] = _Diff(exists=False)
        existed = file.status in ("modified", "deleted")
        diffs[file.path] = _Diff(text, existed, file.status != "deleted", _gained(text))
    return diffs


def _gained(text: str) -> Counter[str]:
    gained: Counter[str] = Counter()
    for line in text.partition("\n@@")[2].split("\n"):
        if line.startswith(("+", "-")) and (content := line[1:].strip()):
            gained[content] += 1 if line[0] == "+" else -1
    return gained
