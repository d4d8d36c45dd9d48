"""Turns two git trees into a `Patch`."""

import re
from typing import Literal

from council.records.failure import Failure
from council.records.project import FileChange, Patch
from council.repo.git import Git
from workers.errors import AttemptFailed

MAX_PATCH_BYTES = 16 * 1024 * 1024

_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}
_DIFF = ("diff-tree", "-r", "--patch", "--binary")
_ALL_BINARY = ("-c", "diff.default.binary=true")


def patch_between(git: Git, base: str, tree: str) -> Patch:
    renames = "--find-renames"
    files, diff = _compare(git, renames, base, tree)
    # `git apply` refuses a patch that renames a symlink and puts a folder in its place.
    vacated = tuple(f"{file.old_path}/" for file in files if file.old_path)
    if any(file.path.startswith(vacated) for file in files):
        renames = "--no-renames"
        files, diff = _compare(git, renames, base, tree)
    natural = sections = _sections(diff)
    if not all(map(_is_text, natural)):
        binary = git.run(*_ALL_BINARY, *_DIFF, renames, base, tree)
        sections = _binary_where_needed(natural, _sections(binary))
    text = b"".join(sections).decode()
    preview = b"".join(map(_readable, natural)).decode(errors="replace").replace("\0", "\ufffd")
    return Patch(text=text, files=files, preview=None if preview == text else preview)


def _sections(diff: bytes) -> list[bytes]:
    if len(diff) > MAX_PATCH_BYTES:
        raise AttemptFailed(
            Failure.AGENT, f"The patch is larger than the limit of {MAX_PATCH_BYTES >> 20} MiB."
        )
    return re.split(rb"(?m)^(?=diff --git )", diff)[1:]


def _is_text(section: bytes) -> bool:
    return b"\0" not in section and section.decode(errors="ignore").encode() == section


def _binary_where_needed(natural: list[bytes], binary: list[bytes]) -> list[bytes]:
    if [each.partition(b"\n")[0] for each in natural] != [each.partition(b"\n")[0] for each in binary]:
        return binary  # Git paired the renames differently, so the two cannot be mixed.
    return [text if _is_text(text) else encoded for text, encoded in zip(natural, binary, strict=True)]


def _readable(section: bytes) -> bytes:
    header, is_binary, _ = section.partition(b"\nGIT binary patch\n")
    return header + b"\nBinary file changed\n" if is_binary else section


def _compare(git: Git, renames: str, base: str, tree: str) -> tuple[tuple[FileChange, ...], bytes]:
    """The changed files and the diff. Git prints the list first, and ends it with an empty record."""
    listing, _, diff = git.run(*_DIFF, renames, "-z", "--raw", "--numstat", base, tree).partition(b"\0\0")
    return _changes(listing) if listing else (), diff


def _changes(listing: bytes) -> tuple[FileChange, ...]:
    records = (record.decode(errors="backslashreplace") for record in listing.split(b"\0"))
    letters, changes = [], list[FileChange]()
    for record in records:
        # All the raw records come first, then the counts in the same order. Paths follow as records.
        if record.startswith(":"):
            letters.append(record.split()[-1][0])
            for _ in range(2 if letters[-1] == "R" else 1):
                next(records)
            continue
        added, removed, path = record.split("\t", 2)
        old_path = None if path else next(records)
        changes.append(
            FileChange(
                path=path or next(records),
                status=_STATUS.get(letters[len(changes)], "modified"),
                old_path=old_path,
                added=0 if added == "-" else int(added),
                removed=0 if removed == "-" else int(removed),
            )
        )
    return tuple(changes)
