"""Freezes the user's files as one parentless commit, and stores it for workers."""

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from council.errors import CouncilError
from council.paths import cache_dir, is_overlay, state_dir
from council.records.project import Blobs, Project, Snapshot
from council.repo import lfs
from council.repo.checkout import Exporter, FileListing, list_checkout, list_commit, uncommitted
from council.repo.folders import expire_caches, remove_folder, using_cache
from council.repo.git import GitError
from council.repo.history import Shipped, ship_history
from council.repo.ignored import find_copies, find_dependencies, ship_copy
from council.repo.packs import MAX_PACKS, objects_in, ship, shipped_from
from council.repo.private import PrivateRepo
from council.text import some

MAX_SNAPSHOT_BYTES = 1024 * 1024 * 1024
MAX_SNAPSHOT_FILES = 250_000

_Sources = dict[Path, dict[str, int]]
"""For each folder to read, the sizes of its files by path."""


@dataclass(frozen=True)
class Taken:
    """A stored snapshot, and what the user should be told of it."""

    project: Project
    notices: list[str]
    """What the user should know of it, for stderr."""
    commit: str | None
    """The user's commit that it was taken on."""
    uncommitted: list[str]
    """The paths in which it may differ from that."""
    submodules: list[str]
    """Those that it holds as plain folders."""


def take_snapshot(
    root: Path,
    blobs: Blobs,
    *,
    ref: str | None = None,
    copy: Sequence[str] = (),
    leave_out: Sequence[str] = (),
    history: bool = True,
) -> Taken:
    """Snapshot the checkout as it is now, or the commit `ref`. Nothing under `root` is written.

    With `leave_out` there is no history, where those files could be found under any name.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="council-") as scratch:
            return _take(
                root.resolve(), blobs, ref, copy, leave_out, history and not leave_out, Path(scratch)
            )
    except (GitError, OSError) as error:
        raise CouncilError(f"Could not snapshot {root}: {error}") from error


def _take(
    root: Path,
    blobs: Blobs,
    ref: str | None,
    copy: Sequence[str],
    leave_out: Sequence[str],
    history: bool,
    scratch: Path,
) -> Taken:
    copies = [
        path for path in find_copies(root, copy) if not _is_among(path, leave_out) and not is_overlay(path)
    ]
    listing = list_commit(root, ref) if ref else list_checkout(root)
    dependencies = find_dependencies(root)
    _drop_folders(listing, [*dependencies, *_own_folders(root)])
    overlays = filter(is_overlay, [*listing.on_disk, *(file.path for file in listing.stored)])
    if unwanted := [*leave_out, *overlays]:
        _drop_paths(listing, unwanted)
    sources = _gather(root, listing, scratch)
    absent = [file.path for file in listing.stored if not any(file.path in each for each in sources.values())]
    if ref and absent:
        raise CouncilError(
            f"--ref {ref!r} has files that this partial clone has not fetched: {some(absent)}. "
            "Check that commit out once, which fetches them."
        )
    changed, pointers = [] if ref else [path for path in uncommitted(root) if not is_overlay(path)], []
    if any(lfs.is_set_up(folder, sizes) for folder, sizes in sources.items()):
        pointers = _resolve_pointers(root, sources)
        changed = (
            lfs.without_unchanged(root, listing.commit, changed) if changed and listing.commit else changed
        )
    snapshot, shipped = _store(root, sources, listing.commit if history else None, scratch, blobs)
    project = Project(
        snapshot=snapshot,
        history=shipped.history,
        checkout=str(root),
        copies=tuple(ship_copy(root, path, blobs) for path in copies),
        dependencies=dependencies,
    )
    notices = {
        "Uncommitted changes are included (--ref HEAD leaves them out)": changed,
        "Untracked files are included (--ref HEAD leaves them out)": listing.untracked,
        "Submodules are included as plain folders, so a patch cannot move their commits": listing.submodules,
        "Left out, as nested repositories or submodules that are not checked out": listing.left_out,
        "Members get only the pointers of these Git LFS files (`git lfs pull` fetches them)": pointers,
        "Copied files travel through Redis, and members can read them": copies,
        "Left out, as this partial clone does not hold them": absent,
    }
    said = [f"{text}: {some(paths)}." for text, paths in notices.items() if paths]
    said += [shipped.notice] if shipped.notice else []
    return Taken(project, said, listing.commit, [*changed, *listing.untracked], listing.submodules)


def _own_folders(root: Path) -> list[str]:
    """Our cache and state folders, if they lie inside the checkout, as they do when that is a home folder."""
    return [str(each.relative_to(root)) for each in (cache_dir(), state_dir()) if each.is_relative_to(root)]


def _drop_folders(listing: FileListing, folders: list[str]) -> None:
    """Leave out the untracked files in them."""
    inside = tuple(f"{folder}/" for folder in folders)
    dropped = {path for path in listing.untracked if f"{path}/".startswith(inside)}
    listing.on_disk = {path: size for path, size in listing.on_disk.items() if path not in dropped}
    listing.untracked = [path for path in listing.untracked if path not in dropped]


def _drop_paths(listing: FileListing, paths: Sequence[str]) -> None:
    """Leave out these files and folders, tracked or not."""
    listing.on_disk = {path: size for path, size in listing.on_disk.items() if not _is_among(path, paths)}
    listing.stored = [file for file in listing.stored if not _is_among(file.path, paths)]
    listing.untracked = [path for path in listing.untracked if path in listing.on_disk]


def _is_among(path: str, paths: Sequence[str]) -> bool:
    return any(f"{path}/".startswith(f"{each}/") for each in paths)


def _gather(root: Path, listing: FileListing, scratch: Path) -> _Sources:
    if not listing.stored:
        _check_size(listing.on_disk)
        return {root: listing.on_disk}
    exporter = Exporter(root, scratch)
    sizes = exporter.sizes(listing.stored)
    _check_size(listing.on_disk | sizes)
    exporter.write([file for file in listing.stored if file.path in sizes])
    return {exporter.files: sizes, root: listing.on_disk}


def _check_size(sizes: dict[str, int]) -> None:
    total = sum(sizes.values())
    if total > MAX_SNAPSHOT_BYTES or len(sizes) > MAX_SNAPSHOT_FILES:
        largest = sorted(sizes, key=sizes.__getitem__)[-3:]
        raise CouncilError(
            f"The repository has {total >> 20:,} MiB in {len(sizes):,} files; the limit of a snapshot is "
            f"{MAX_SNAPSHOT_BYTES >> 20:,} MiB and {MAX_SNAPSHOT_FILES:,} files. Untrack and ignore what "
            f"members do not need. The largest files are {some(largest)}."
        )


def _store(
    root: Path, sources: _Sources, head: str | None, scratch: Path, blobs: Blobs
) -> tuple[Snapshot, Shipped]:
    """Store the files, and the history of `head` if one is given."""
    # The cache's index spares us reading unchanged files. It does not borrow the user's objects,
    # because git touches the files of a borrowed object whenever it would have written that object.
    cache = cache_dir() / "snapshots" / hashlib.sha256(bytes(root)).hexdigest()[:32]
    with using_cache(cache):
        repo = PrivateRepo(cache / "git", root)
        if len(shipped_from(repo)) >= MAX_PACKS:
            remove_folder(repo.path)
        repo.create()
        repo.forget(set(repo.git.records("ls-files", "-z")).difference(*sources.values()))
        for folder, sizes in sources.items():
            PrivateRepo(repo.path, folder).add(sizes)
        snapshot, shipped = ship(repo, repo.commit_index(), blobs), Shipped(None)
        if head:
            held = objects_in(repo, snapshot)
            try:
                shipped = ship_history(root, head, held, cache / "histories", scratch / "history", blobs)
            except GitError as error:  # The files are whole, and most jobs need no more.
                shipped = Shipped(None, f"Members and checks get no history, as git cannot read it: {error}")
    expire_caches(cache.parent)
    return snapshot, shipped


def _resolve_pointers(root: Path, sources: _Sources) -> list[str]:
    """Give files taken from git their LFS content, if it is here and fits. Returns the pointers left."""
    left = []
    for folder, sizes in sources.items():
        pointers = lfs.find_pointers(folder, sizes)
        contents = lfs.fetched(root, pointers) if folder != root else {}
        room = MAX_SNAPSHOT_BYTES - sum(sum(each.values()) for each in sources.values())
        for path, (_, size) in sorted(pointers.items(), key=lambda each: each[1][1]):
            if path in contents and (room := room - size) >= 0:
                shutil.copyfile(contents[path], folder / path)
            else:
                left.append(path)
    return left
