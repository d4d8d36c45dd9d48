"""Lends a worktree the user's installed dependencies in a form that cannot write to them."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path

from council.records.project import Project
from workers.shell import sandbox
from workers.shell.dependencies.siblings import (
    can_lend,
    linked_packages,
    python_siblings,
    with_their_dependencies,
)
from workers.shell.dependencies.virtualenvs import (
    is_virtualenv,
    make_stand_in,
    poetrys_virtualenv,
    relocate,
    shadowed_sources,
    sites_of,
)
from workers.shell.layout import Layout
from workers.shell.process import copy


@dataclass
class DependencyMounts:
    """What is mounted, copied or linked so that a worktree has the user's dependencies."""

    mounts: list[sandbox.Mount] = field(default_factory=list)
    overlays: dict[Path, sandbox.Mount] = field(default_factory=dict)
    """By their names in the worktree."""
    copies: dict[Path, Path] = field(default_factory=dict)
    """Each original by its name in the worktree."""
    originals: list[Path] = field(default_factory=list)
    """Those of the overlays and the copies."""
    virtualenvs: dict[Path, Path] = field(default_factory=dict)
    """Each original, and where commands see its stand-in. The first is the one to activate."""
    sources: list[Path] = field(default_factory=list)
    """The worktree's folders that belong on PYTHONPATH."""
    siblings: set[Path] = field(default_factory=set)
    """Packages outside the checkout that the dependencies lead to."""
    links: dict[Path, Path] = field(default_factory=dict)
    """Links to them, to be made anew: a relative one would not lead there from the worktree."""


async def borrow(
    project: Project, layout: Layout, search_path: list[Path], *, overlays: bool
) -> DependencyMounts:
    borrowed = await asyncio.to_thread(_arrange, project, layout, search_path, overlays)
    for name, original in borrowed.copies.items():
        await copy(original, layout.worktree / name)
        if layout.shell_path != layout.checkout:
            await asyncio.to_thread(_repoint_links, layout.worktree / name, layout)
    await asyncio.to_thread(_make_links, borrowed.links)
    return borrowed


def _arrange(project: Project, layout: Layout, search_path: list[Path], overlays: bool) -> DependencyMounts:
    borrowed = DependencyMounts()
    for number, (name, original) in enumerate(_available(project, layout).items()):
        seen_at = layout.shell_path / name
        if is_virtualenv(original):
            packages_at = sandbox.BORROWED / str(number) if layout.mounted else original
            moves = layout.moves | {original: seen_at}
            make_stand_in(original, layout.worktree / name, packages_at=packages_at, moves=moves)
            borrowed.mounts.append(sandbox.read_only(original, packages_at))
            borrowed.mounts += sandbox.masks_in(original, packages_at, project.covered)
            borrowed.virtualenvs[original] = seen_at
            continue
        borrowed.originals.append(original)
        # A setup command may remove and remake the folder, which a mount point does not allow.
        if overlays and original.is_dir() and not project.setup:
            layer = layout.scratch / f"layer-{number}"
            borrowed.overlays[name] = sandbox.overlay(original, layer, seen_at)
            _add_linked(borrowed, original, name, layer / sandbox.CHANGES, layout)
        else:
            borrowed.copies[name] = original
            _add_linked(borrowed, original, name, layout.worktree / name, layout)
    _add_activated(borrowed, project, layout, search_path)
    if layout.checkout:
        sources = shadowed_sources(next(iter(borrowed.virtualenvs), None), layout.checkout)
        borrowed.sources = [layout.shell_path / source.relative_to(layout.checkout) for source in sources]
        virtualenvs: list[Path | None] = [*borrowed.virtualenvs] or [None]
        borrowed.siblings |= python_siblings(
            [site for each in virtualenvs for site in sites_of(each)], layout
        )
    return borrowed


def _add_linked(
    borrowed: DependencyMounts, original: Path, name: Path, written_at: Path, layout: Layout
) -> None:
    if name.name == "node_modules" and original.is_dir():
        packages = linked_packages(original, name, layout)
        borrowed.links |= {written_at / link: package for link, package in packages.items()}
        borrowed.siblings |= with_their_dependencies(packages.values(), layout)


def _make_links(links: dict[Path, Path]) -> None:
    for link, package in links.items():
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(package)


def _available(project: Project, layout: Layout) -> dict[Path, Path]:
    """The dependencies that can be lent, by name: nearest the root first, and `.venv` before the rest."""
    if not layout.checkout:
        return {}
    names = sorted(map(Path, project.dependencies), key=lambda name: (len(name.parts), name.name != ".venv"))
    return {
        name: (layout.checkout / name).resolve()
        for name in names
        if not name.is_absolute()
        and (layout.checkout / name).exists()
        and (not (layout.checkout / name).is_symlink() or can_lend(layout.checkout / name, layout))
        and _has_room(name, layout)
        and not sandbox.is_within(name.parent, names)
    }


def _has_room(name: Path, layout: Layout) -> bool:
    target = layout.worktree / name
    return (
        layout.has_plain_path(name)
        and not target.exists()
        and not any(parent.is_file() for parent in target.parents)
    )


def _add_activated(
    borrowed: DependencyMounts, project: Project, layout: Layout, search_path: list[Path]
) -> None:
    """Add the virtualenv on PATH, or Poetry's. One inside the checkout is more surely the project's."""
    activated = next((folder.parent for folder in search_path if is_virtualenv(folder.parent)), None)
    if layout.checkout and not (activated and os.environ.get("VIRTUAL_ENV")):
        activated = poetrys_virtualenv(layout.checkout) or activated
    if not activated:
        return
    original = activated.resolve()
    if not (layout.checkout and original.is_relative_to(layout.checkout)):
        borrowed.mounts += sandbox.masks_in(original, original, project.covered)
    if original in borrowed.virtualenvs:
        borrowed.virtualenvs = {original: borrowed.virtualenvs[original]} | borrowed.virtualenvs
    elif layout.checkout and original.is_relative_to(layout.checkout):
        return
    elif layout.shell_path == layout.checkout and not project.setup:
        borrowed.virtualenvs[original] = activated  # Read-only, and already pointing at the worktree.
    else:
        seen_at = layout.shell_home / "virtualenv"
        moves = layout.moves | {activated: seen_at, original: seen_at}
        make_stand_in(original, layout.home / "virtualenv", packages_at=original, moves=moves)
        borrowed.virtualenvs[original] = seen_at


def _repoint_links(folder: Path, layout: Layout) -> None:
    """Point absolute links into the checkout, such as `npm link` makes, at the worktree instead."""
    for parent, folders, files in os.walk(folder):
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders + files)):
            old = str(link.readlink())
            if (new := relocate(old, layout.moves)) != old:
                link.unlink()
                link.symlink_to(new)
