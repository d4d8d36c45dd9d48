"""A digest of what this machine brings to a command, which changes when anything is installed or removed."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from council.records.project import Project
from workers.shell.dependencies.virtualenvs import is_virtualenv, poetrys_virtualenv, sites_of
from workers.shell.environment import ordinary_variables

_CACHES = ("__pycache__", ".cache", ".vite", ".vite-temp")


def fingerprint(project: Project, search_path: Sequence[Path]) -> str:
    """It covers variables, the folders on PATH, and each installed package, but not the files within one."""
    checkout = Path(project.checkout)
    borrowed = [checkout / name for name in project.dependencies]
    candidates = [*borrowed, *(folder.parent for folder in search_path), poetrys_virtualenv(checkout)]
    virtualenvs = [each for each in candidates if each and is_virtualenv(each)]
    sites = [site for each in (None, *virtualenvs) for site in sites_of(each)]
    packages = [package for folder in (*borrowed, *sites) for package in _entries(folder)]
    changed = [
        (str(path), _changed_at(path)) for path in (*search_path, *packages, *filter(Path.is_file, borrowed))
    ]
    variables = ordinary_variables() | {name: os.environ.get(name) for name in project.env}
    return hashlib.sha256(ascii([changed, variables]).encode()).hexdigest()


def _entries(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        # Running the tests in the checkout writes to these.
        yield from sorted(each for each in folder.iterdir() if each.name not in _CACHES)


def _changed_at(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ctime_ns
    return None
