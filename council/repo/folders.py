"""Careful work on folders that others write to as well."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

CACHE_LIFETIME_SECONDS = 7 * 24 * 3600


def stays_inside(root: Path, path: str) -> bool:
    """Whether `path` is below `root`, outside `.git`, and reached through no symlink."""
    parts = path.split("/")
    if any(part.casefold() in ("", ".", "..", ".git") for part in parts):
        return False
    return not any(root.joinpath(*parts[:depth]).is_symlink() for depth in range(1, len(parts)))


def file_size(root: Path, path: str) -> int | None:
    """The size of a file or symlink that git could store. None for anything else."""
    try:
        status = (root / path).lstat()
    except OSError:
        return None
    storable = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
    return status.st_size if storable and stays_inside(root, path) else None


def remove_folder(folder: Path) -> None:
    """Remove all that can be removed, read-only folders included. Symlinks are not followed."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_symlink() or not folder.is_dir():
        return
    with suppress(OSError):
        folder.chmod(0o700)
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                with suppress(OSError):
                    child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def lock_for(folder: Path) -> FileLock:
    """A lock between threads and processes, which the system releases if its holder dies."""
    return FileLock(f"{folder}.lock", thread_local=False, poll_interval=0.01)


def unlocked_folders(parent: Path) -> Iterator[Path]:
    """The folders in `parent` that nobody holds. Each is locked while it is yielded."""
    for folder in parent.glob("*/"):
        with suppress(Timeout), lock_for(folder).acquire(timeout=0):
            yield folder


@contextmanager
def using_cache(folder: Path) -> Iterator[None]:
    """Hold a cache folder and mark it as used. One that a crash or an error left half written is emptied."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    whole = folder / "whole"
    with lock_for(folder):
        try:
            whole.unlink()
        except FileNotFoundError:
            remove_folder(folder)
            folder.mkdir()
        try:
            yield
        except BaseException:
            remove_folder(folder)  # At once, since it may be what filled the disk.
            raise
        whole.touch()


def expire_caches(parent: Path) -> None:
    for folder in unlocked_folders(parent):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > CACHE_LIFETIME_SECONDS:
                remove_folder(folder)
