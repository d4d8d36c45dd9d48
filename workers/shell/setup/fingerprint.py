"""A digest of what this machine lends to commands, which changes when anything is installed or removed."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from workers.shell.dependencies.mounts import DependencyMounts
from workers.shell.dependencies.virtualenvs import sites_of
from workers.shell.launch import search_path
from workers.shell.setup.changes import walk
from workers.shell.setup.entries import digest

_VERSION_FILES = (".pyenv/version", ".rbenv/version", ".tool-versions", ".rustup/settings.toml")


def fingerprint(borrowed: DependencyMounts) -> str:
    """A digest of the programs on PATH and the user's own packages. Blocks."""
    return digest(repr([(path, _stamp(path)) for path in _files(borrowed)]))


def _files(borrowed: DependencyMounts) -> Iterator[str]:
    """The paths to look at. As text: there are thousands, and a `Path` costs more to make than a `stat`."""
    yield from (str(Path.home() / name) for name in _VERSION_FILES)
    sites = [site for virtualenv in (None, *borrowed.virtualenvs) for site in sites_of(virtualenv)]
    for folder in (*search_path(), *sites):
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            yield from sorted(entry.path for entry in entries if not entry.name.startswith("."))
    for path in (*borrowed.originals, *sorted(borrowed.siblings)):
        yield str(path)
        with contextlib.suppress(OSError):
            yield from (each.path for each in walk(path, lambda name: name.startswith((".", "__pycache__"))))


def _stamp(path: str) -> tuple[int, int] | None:
    """A file's size and date. A folder has none, as caches come and go in it."""
    with contextlib.suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        if not stat.S_ISDIR(status.st_mode):
            return status.st_size, status.st_mtime_ns
    return None
