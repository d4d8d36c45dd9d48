"""Three-way merges of one file."""

from typing import TypeVar

from council.repo.edits import SYMLINK, File
from council.repo.git import GitError
from council.repo.private import PrivateRepo

_T = TypeVar("_T")


class Conflict(Exception):
    """Both sides changed the same part of a file."""


def merge(repo: PrivateRepo, base: File | None, ours: File | None, theirs: File | None) -> File | None:
    """Merge two versions of a file, or raise `Conflict`. None is a file that is absent."""
    if ours in (base, theirs) or theirs == base:
        return _changed_side(base, ours, theirs)
    if not (base and ours and theirs) or SYMLINK in (base.mode, ours.mode, theirs.mode):
        raise Conflict
    mode = _changed_side(base.mode, ours.mode, theirs.mode)
    if len({base.content, ours.content, theirs.content}) < 3:
        return File(mode, _changed_side(base.content, ours.content, theirs.content))
    sides = {repo.path / "ours": ours, repo.path / "base": base, repo.path / "theirs": theirs}
    for path, file in sides.items():
        path.write_bytes(file.content)
    try:
        return File(mode, repo.git.run("merge-file", "--stdout", *map(str, sides)))
    except GitError as error:  # Overlapping changes, or a binary file.
        raise Conflict from error


def union(repo: PrivateRepo, base: File | None, ours: File, theirs: File) -> File:
    """Merge two versions that each add to a file. Where both add at one place, ours comes first."""
    sides = {"ours": ours.content, "base": base.content if base else b"", "theirs": theirs.content}
    for name, content in sides.items():
        (repo.path / name).write_bytes(content if content.endswith(b"\n") or not content else content + b"\n")
    # In the diff3 style git keeps each addition whole, and does not share the lines that both have.
    paths = (str(repo.path / name) for name in sides)
    return File(ours.mode, repo.git.run("merge-file", "--stdout", "--union", "--diff3", *paths))


def _changed_side(base: _T, ours: _T, theirs: _T) -> _T:
    return theirs if ours == base else ours
