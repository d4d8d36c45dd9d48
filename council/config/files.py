"""Reading a configuration file that anyone may have written."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path

from council.errors import CouncilError

MAX_FILE_BYTES = 256 * 1024


def confine(path: Path, root: Path | None) -> None:
    """Refuse a path that leads out of the repository at `root`. The user's own files have no root."""
    if root is None:
        return
    target = Path(os.path.realpath(path))
    repository = Path(os.path.realpath(root))
    # .git holds what a clone does not bring, such as credentials in remote URLs.
    if not target.is_relative_to(repository) or target.is_relative_to(repository / ".git"):
        raise CouncilError(f"{path}: links outside the repository's files. Replace the link with a copy.")


def read_bytes(path: Path, root: Path | None = None) -> bytes:
    confine(path, root)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise CouncilError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise CouncilError(f"{path}: is over the limit of {MAX_FILE_BYTES // 1024} KiB. Shorten it.")
    return data


def read_text(path: Path, root: Path | None = None) -> str:
    data = read_bytes(path, root)
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CouncilError(f"{path}:{line}: is not UTF-8. Save the file as UTF-8.") from None


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is not one of `valid`, and which is nearest."""
    names = sorted(set(valid))
    message = f"unknown {kind} {name[:80]!r}."
    if nearest := difflib.get_close_matches(name[:80].lower(), names, n=1):
        return f"{message} Did you mean {nearest[0]!r}?"
    if not names:
        return f"{message} None is defined."
    return f"{message} Choose from {', '.join(map(repr, names[:30]))}."


def split_commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]
