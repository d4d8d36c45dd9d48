"""Reading a configuration file that anyone may have written."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from council.errors import CouncilError
from council.paths import config_dir

MAX_FILE_BYTES = 256 * 1024
MAX_DEPTH = 16
DATA_SUFFIXES = (".json", ".yaml", ".yml")

_readable: ContextVar[Sequence[Path] | None] = ContextVar("readable", default=None)


class Place(NamedTuple):
    """Where to look, and the repository that whatever is found there must stay inside."""

    path: Path
    root: Path | None = None


@contextmanager
def reading_only_from(folders: Sequence[Path]) -> Iterator[None]:
    """Refuse any file outside these folders, the user's config and council. For others' jobs."""
    previous = _readable.set(folders)
    try:
        yield
    finally:
        _readable.reset(previous)


def _check_readable(path: Path) -> None:
    if (folders := _readable.get()) is None:
        return
    # The user's own files may be links to anywhere.
    is_own = ".." not in path.parts and any(
        map(path.is_relative_to, (config_dir(), Path(__file__).parents[2]))
    )
    if not (is_own or any(map(Path(os.path.realpath(path)).is_relative_to, folders))):
        raise CouncilError(f"{path}: is outside this server's roots. Move it, or add a --root.")


def confine(path: Path, root: Path | None) -> None:
    """Refuse a repository's file that leads out of `root`. The user's own files have no root."""
    if root is None:
        _check_readable(path)
        return
    target, inside = Path(os.path.realpath(path)), Path(os.path.realpath(root))
    # .git holds what a clone does not bring, such as credentials in remote URLs.
    if not target.is_relative_to(inside) or target.is_relative_to(inside / ".git"):
        raise CouncilError(f"{path}: links outside the files of {root}. Replace the link with a copy.")


def read_bytes(path: Path, root: Path | None, count: int) -> bytes:
    """Read at most `count` bytes from the start of a file."""
    confine(path, root)
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise CouncilError(f"{path}: cannot be read: {error.strerror}.") from None


def read_text(path: Path, root: Path | None = None) -> str:
    data = read_bytes(path, root, MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise CouncilError(f"{path}: is over the limit of {MAX_FILE_BYTES // 1024} KiB. Shorten it.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CouncilError(f"{path}:{line}: is not UTF-8. Save the file as UTF-8.") from None


def refuse_no_break_spaces(text: str, path: Path) -> None:
    """Refuse no-break spaces around a key. They look like indentation, but become part of the key."""
    if found := re.search(r"^[ \t-]*+(?:[\w.-]++[ \t]*+[:=]?[ \t]*+)?\xa0", text, re.MULTILINE):
        line = text.count("\n", 0, found.start()) + 1
        raise CouncilError(f"{path}:{line}: holds a no-break space. Retype the spaces on that line.")


def list_folder(folder: Path, root: Path | None) -> list[Path]:
    """A folder's entries by name, without the hidden ones; none if there is no such folder."""
    confine(folder, root)
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise CouncilError(f"{folder}: cannot be read: {error.strerror}.") from None
