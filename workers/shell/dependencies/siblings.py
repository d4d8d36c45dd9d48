"""Finds packages that the user has installed from folders outside the checkout, to lend them read-only."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from workers.shell.dependencies.virtualenvs import IMPORT_HOOKS
from workers.shell.layout import Layout
from workers.shell.sandbox import HOMES, is_within

_QUOTED_PATH = re.compile(r"""(['"])(/.+?)\1""")


def can_lend(path: Path, layout: Layout) -> bool:
    """Whether commands may be shown this folder.

    Never a home, a folder that holds the checkout or anything else that is private, or council's own.
    """
    real = path.resolve()
    guarded = [Path.home().resolve(), *layout.private, *filter(None, [layout.checkout])]
    return (
        real.parent not in HOMES
        and not any(each.is_relative_to(real) for each in guarded)
        and not is_within(real, layout.hidden)
    )


def python_siblings(sites: Iterable[Path], layout: Layout) -> set[Path]:
    """What the editable installs in these site-packages import: `.pth` lines, and the paths in finders."""
    paths = set()
    for hook in (hook for site in sites for pattern in IMPORT_HOOKS for hook in site.glob(pattern)):
        text = os.fsdecode(hook.read_bytes()) if os.access(hook, os.R_OK) else ""
        paths |= {line.rstrip() for line in text.splitlines() if line.startswith("/")}
        if hook.suffix == ".py":  # A finder names a lone module without its suffix.
            paths |= {path + suffix for _, path in _QUOTED_PATH.findall(text) for suffix in ("", ".py")}
    return {Path(path) for path in paths if os.path.exists(path) and _is_sibling(Path(path), layout)}  # noqa: PTH110


def linked_packages(modules: Path, name: Path, layout: Layout) -> dict[Path, Path]:
    """The links in `modules`, the checkout's `name`, to packages elsewhere, each with its folder."""
    assert layout.checkout
    found = {}
    for link, package in _links_out(modules):
        # If `modules` is another checkout's, a workspace link must still lead to the worktree's package.
        in_place = Path(os.path.normpath(layout.checkout / name / link.parent / (modules / link).readlink()))
        is_own = in_place.is_relative_to(layout.checkout) and in_place.exists()
        if not is_own and _is_sibling(package, layout):
            found[link] = package
    return found


def with_their_dependencies(packages: Iterable[Path], layout: Layout) -> set[Path]:
    """The packages, with each `node_modules` that Node would search for them and what those link to."""
    found: set[Path] = set()
    pending = list(packages)
    while pending:
        if (package := pending.pop()) in found or not _is_sibling(package, layout):
            continue
        found.add(package)
        for modules in (folder / "node_modules" for folder in (package, *package.parents)):
            if modules not in found and os.path.isdir(modules) and _is_sibling(modules, layout):  # noqa: PTH112
                found.add(modules)
                pending += [target for _, target in _links_out(modules.resolve())]
    return found


def dot_files(sibling: Path) -> list[Path]:
    """What stays hidden in a lent folder: its `.git`, its `.env` and their like."""
    if sibling.name == "node_modules" or not sibling.is_dir():
        return []
    return [path for path in sibling.glob(".*") if not path.is_symlink()]


def _is_sibling(path: Path, layout: Layout) -> bool:
    return not (layout.checkout and path.resolve().is_relative_to(layout.checkout)) and can_lend(path, layout)


def _links_out(modules: Path) -> Iterator[tuple[Path, Path]]:
    scopes = [scope for scope in modules.glob("@*") if scope.is_dir() and not scope.is_symlink()]
    for link in (path for folder in (modules, *scopes) for path in folder.iterdir() if path.is_symlink()):
        target = Path(os.path.realpath(link))
        if not target.is_relative_to(modules) and os.path.isfile(target / "package.json"):  # noqa: PTH113
            yield link.relative_to(modules), target
