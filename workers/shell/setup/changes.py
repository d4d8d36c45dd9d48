"""Finds what a command changed in a shell's folders, and makes the same changes in another shell's.

A name such as `tree/.venv` or `home/.npm` is a path in one of those folders. Everything here blocks.
"""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from council.repo.folders import remove_folder
from workers.shell.dependencies.virtualenvs import is_virtualenv
from workers.shell.layout import Layout

Listing = dict[str, os.stat_result]
"""By name, each folder before its contents."""


def walk(folder: Path | str, skip: Callable[[str], bool] = lambda _: False) -> Iterator[os.DirEntry[str]]:
    """All that is below `folder`, less the files and folders whose names `skip` accepts. Follows no link."""
    with os.scandir(folder) as found:
        entries = sorted((each for each in found if not skip(each.name)), key=lambda each: each.name)
    for entry in entries:
        yield entry
        if entry.is_dir(follow_symlinks=False):
            yield from walk(entry.path, skip)


def list_files(layout: Layout) -> Listing:
    return {
        top + entry.path.removeprefix(str(folder)): entry.stat(follow_symlinks=False)
        for top, folder in _folders(layout).items()
        for entry in walk(folder)
    }


def compare(before: Listing, after: Listing) -> tuple[Listing, list[str]]:
    """What is new or changed, and the names of what is gone. What changed its type is among both."""

    def state(status: os.stat_result) -> tuple[int, ...]:
        written = () if stat.S_ISDIR(status.st_mode) else (status.st_ino, status.st_size, status.st_ctime_ns)
        return (status.st_mode, *written)

    made = {
        name: now for name, now in after.items() if name not in before or state(before[name]) != state(now)
    }
    gone = {
        name
        for name, was in before.items()
        if name not in after or stat.S_IFMT(was.st_mode) != stat.S_IFMT(after[name].st_mode)
    }
    return made, sorted(name for name in gone if name.rpartition("/")[0] not in gone)


def collect(made: Listing, layout: Layout, target: Path) -> None:
    """Gather these under `target`, so that one `cp` can copy them. They are hard links, not yet copies."""
    for name, status in made.items():
        path = target / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISDIR(status.st_mode):
            path.mkdir()
            path.chmod(stat.S_IMODE(status.st_mode) | 0o700)  # A read-only folder cannot be filled or moved.
        else:
            os.link(_path(name, layout), path, follow_symlinks=False)


def apply(collected: Path, removed: Iterable[str], layout: Layout) -> None:
    """Remove these names, and move a copy of what `collect` gathered into the shell's folders."""
    for path in (_path(name, layout) for name in removed):
        if path.parent == path.parent.resolve():
            remove(path)
    if (collected / "tree").exists():
        _make_recent(collected / "tree")
    for top, folder in _folders(layout).items():
        if (collected / top).exists():
            _move(collected / top, folder)


def _make_recent(tree: Path) -> None:
    """Date what was built after the fresh worktree's sources, in its old order, so `make` leaves it alone."""
    times = {path: path.lstat().st_mtime_ns for path in _built(tree)}
    ranks = {old: rank for rank, old in enumerate(sorted(set(times.values())))}
    os.utime(tree)
    now = tree.stat().st_mtime_ns
    for path, old in times.items():
        os.utime(path, ns=(now, now + ranks[old]), follow_symlinks=False)


def _built(folder: Path) -> Iterator[Path]:
    """All below `folder` but installed packages, whose bytecode is valid only while their dates stay."""
    for path in folder.iterdir():
        yield path
        holds_packages = folder.name == "node_modules" or (path.name == "lib" and is_virtualenv(folder))
        if _is_folder(path) and not holds_packages:
            yield from _built(path)


def _move(source: Path, target: Path) -> None:
    if _is_folder(source) and _is_folder(target):
        for path in source.iterdir():
            _move(path, target / path.name)
    else:
        remove(target)
        source.rename(target)


def remove(path: Path) -> None:
    if _is_folder(path):
        remove_folder(path)
    else:
        path.unlink(missing_ok=True)


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _folders(layout: Layout) -> dict[str, Path]:
    return {"tree": layout.worktree, "home": layout.home, "tmp": layout.tmp}


def _path(name: str, layout: Layout) -> Path:
    top, _, rest = name.partition("/")
    return _folders(layout)[top] / rest
