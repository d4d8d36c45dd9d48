"""Reads and writes a set of files in a folder. Each is replaced by one rename, so it is always whole."""

import errno
import os
import shutil
import stat
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from council.repo.folders import file_size, remove_folder

STAGING = ".council-staging"
PLAIN, EXECUTABLE, SYMLINK = "100644", "100755", "120000"


class File(NamedTuple):
    """A file's git mode and its content, or a symlink's target."""

    mode: str
    content: bytes


Files = Mapping[str, File | None]
"""By path. None is a file that is absent."""


def read_file(root: Path, path: str) -> File | None:
    if file_size(root, path) is None:
        return None
    file = root / path
    if file.is_symlink():
        return File(SYMLINK, os.readlink(bytes(file)))  # noqa: PTH115 (a Path would drop "./")
    return File(EXECUTABLE if file.stat().st_mode & stat.S_IXUSR else PLAIN, file.read_bytes())


def read_files(root: Path, paths: Collection[str]) -> Files:
    files = {path: read_file(root, path) for path in paths}
    # Where case is ignored, as on macOS, a file that is being renamed Readme -> README answers to both.
    spellings = Counter(path.casefold() for path in paths)
    for path in paths:
        if files[path] and spellings[path.casefold()] > 1 and not _spelt_exactly(root, path):
            files[path] = None
    return files


def _spelt_exactly(root: Path, path: str) -> bool:
    steps = (root / step for step in (Path(path), *Path(path).parents[:-1]))
    return all(step in step.parent.iterdir() for step in steps)


def obstructed(root: Path, edits: Files) -> list[str]:
    """The files that cannot be written without going through, or removing, something that is to stay."""
    deleted = {root / path for path, file in edits.items() if file is None}

    def in_the_way(path: str) -> bool:
        for parent in (root / parent for parent in reversed(Path(path).parents[:-1])):
            if parent.is_symlink() or (parent.exists() and not parent.is_dir()):
                return parent not in deleted
        inside = (root / path).rglob("*") if _is_folder(root / path) else ()
        return any(not _is_folder(each) and each not in deleted for each in inside)

    return [path for path, file in edits.items() if file and in_the_way(path)]


def write_edits(
    root: Path,
    edits: Files,
    *,
    like: Path | None = None,
    staging: str = STAGING,
    check: Callable[[str], None] = lambda path: None,
) -> None:
    """Make the edits, and return once they are on disk. Nothing is undone if one fails.

    All new content is first written to the folder `staging` in `root`, so that a full disk changes nothing.
    A file keeps its permissions, and a new one takes those of its namesake in `like`.
    `check` is called with each path just before it changes.
    """
    aside = root / staging
    staged = {path: aside / str(number) for number, path in enumerate(edits)}
    remove_folder(aside)
    aside.mkdir(mode=0o700)
    try:
        (aside / ".gitignore").write_text("*\n")
        for path, file in edits.items():
            if file:
                _stage(staged[path], file, [folder / path for folder in (root, like) if folder])
        for path in _in_order(edits):
            check(path)
            if edits[path]:
                _make_way(root / path)
                _replace(staged[path], root / path, staging)
            elif file_size(root, path) is not None:
                (root / path).unlink()
    finally:
        remove_staging(root, edits, staging)
    remove_empty_parents(root, (path for path, file in edits.items() if file is None))
    for folder in {root / parent for path in edits for parent in Path(path).parents}:
        if _is_folder(folder):
            sync(folder)


def remove_staging(root: Path, paths: Iterable[str], staging: str) -> None:
    """Clear away what `write_edits` had yet to put in place."""
    remove_folder(root / staging)
    for folder in {(root / path).parent for path in paths}:
        with suppress(OSError):
            (folder / staging).unlink()


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove_empty_parents(root: Path, paths: Iterable[str]) -> None:
    for folder in (root / parent for path in paths for parent in Path(path).parents[:-1]):
        # The user's shell may be standing in it.
        with suppress(OSError):
            if folder.resolve() == folder and folder != Path.cwd():
                folder.rmdir()


def _in_order(edits: Files) -> list[str]:
    """The paths in the order to change them.

    Deletions go last, so that a renamed file always has a name, unless they hold a name that is needed.
    """
    written = [path for path, file in edits.items() if file]
    names = {Path(path.casefold()) for path in written}
    needed = names | {parent for name in names for parent in name.parents}
    deleted = {path: Path(path.casefold()) for path, file in edits.items() if file is None}
    first = [path for path, name in deleted.items() if name in needed or names.intersection(name.parents)]
    return list(dict.fromkeys([*first, *written, *deleted]))


def _replace(staged: Path, target: Path, staging: str) -> None:
    try:
        staged.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # Its folder is mounted into the checkout, as in a container, and no rename crosses a mount.
        beside = shutil.copy2(staged, target.with_name(staging), follow_symlinks=False)
        if not staged.is_symlink():
            sync(Path(beside))
        Path(beside).replace(target)


def _make_way(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if _is_folder(target):  # Deletions have left only folders in it.
        for folder, _, _ in os.walk(target, topdown=False):
            Path(folder).rmdir()


def _stage(staged: Path, file: File, models: list[Path]) -> None:
    if file.mode == SYMLINK:
        staged.symlink_to(os.fsdecode(file.content))
        return
    staged.write_bytes(file.content)
    like = next((each for each in models if each.is_file() and not each.is_symlink()), staged)
    mode = stat.S_IMODE(like.stat().st_mode)
    if bool(mode & stat.S_IXUSR) != (file.mode == EXECUTABLE):
        mode = mode | (mode & 0o444) >> 2 if file.mode == EXECUTABLE else mode & ~0o111
    staged.chmod(mode)
    sync(staged)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
