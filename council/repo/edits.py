"""Changes a set of files in a folder: all of them or none."""

import os
import stat
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from council.errors import CouncilError
from council.repo.folders import file_size, remove_folder

PLAIN, EXECUTABLE, SYMLINK = "100644", "100755", "120000"


class File(NamedTuple):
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


def write_edits(root: Path, edits: Files) -> None:
    """Write new content aside, then swap it in by renames, which are undone if one fails."""
    aside, undo = Path(tempfile.mkdtemp(prefix=".council-apply-", dir=root)), ExitStack()
    try:
        _swap_in(root, edits, aside, undo)
    except BaseException:
        try:
            undo.close()
        except OSError as error:
            raise CouncilError(
                f"Applying the patch failed, and so did undoing it: {error}. "
                f"The files that it had replaced are in {aside / 'old'}; move them back."
            ) from error
        remove_folder(aside)
        raise
    remove_folder(aside)
    for path in (path for path, file in edits.items() if file is None):
        _remove_empty_parents(root, path)


def _swap_in(root: Path, edits: Files, aside: Path, undo: ExitStack) -> None:
    def move(source: Path, target: Path) -> None:
        source.rename(target)
        undo.callback(target.rename, source)

    written = {path: file for path, file in edits.items() if file}
    staged = {path: aside / f"new-{number}" for number, path in enumerate(written)}
    for path, file in written.items():
        _stage(staged[path], file, root / path)
    for path in edits:
        if file_size(root, path) is not None:
            (aside / "old" / path).parent.mkdir(parents=True, exist_ok=True)
            move(root / path, aside / "old" / path)
    for path in written:
        for parent in reversed(Path(path).parents):
            if not (root / parent).exists():
                (root / parent).mkdir()
                undo.callback((root / parent).rmdir)
        if _is_folder(root / path):  # Emptied by the deletions above.
            move(root / path, staged[path].with_suffix(".folder"))
        move(staged[path], root / path)


def _stage(staged: Path, file: File, replaces: Path) -> None:
    if file.mode == SYMLINK:
        staged.symlink_to(os.fsdecode(file.content))
        return
    staged.write_bytes(file.content)
    like = replaces if replaces.is_file() and not replaces.is_symlink() else staged
    mode = stat.S_IMODE(like.stat().st_mode)
    if bool(mode & stat.S_IXUSR) != (file.mode == EXECUTABLE):
        mode = mode | (mode & 0o444) >> 2 if file.mode == EXECUTABLE else mode & ~0o111
    staged.chmod(mode)


def _remove_empty_parents(root: Path, path: str) -> None:
    for parent in Path(path).parents[:-1]:
        folder = root / parent
        # The user's shell may be standing in it.
        with suppress(OSError):
            if folder.resolve() == folder and folder != Path.cwd():
                folder.rmdir()


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
