"""A worker's copy of the snapshots it has seen."""

import os
from pathlib import Path

from council.records.project import Blobs, Snapshot
from council.repo.folders import remove_folder, using_cache
from council.repo.packs import fetch, pack_name
from council.repo.private import PrivateRepo

_READY_PACKS = 4


def link_snapshot(caches: Path, snapshot: Snapshot, blobs: Blobs, objects: Path) -> None:
    """Make `objects` a git object folder that holds this snapshot and nothing else.

    The files are hard links: they cost no space, and they outlive the cache.
    """
    cache = caches / pack_name(snapshot.packs[0])
    ready = cache / "ready" / snapshot.commit
    (objects / "pack").mkdir(parents=True)
    with using_cache(cache):
        if not ready.exists():
            _prepare(PrivateRepo(cache / "git"), snapshot, blobs, ready)
        os.utime(ready)
        for file in ready.iterdir():
            (objects / "pack" / file.name).hardlink_to(file)


def _prepare(repo: PrivateRepo, snapshot: Snapshot, blobs: Blobs, ready: Path) -> None:
    repo.create()
    fetch(repo, snapshot, blobs)
    for stale in sorted(ready.parent.glob("*"), key=lambda each: -each.stat().st_mtime)[_READY_PACKS - 1 :]:
        remove_folder(stale)
    ready.mkdir(parents=True)
    # The fetched packs also hold earlier snapshots, with files that the user has since taken out.
    pack = ("pack-objects", "-q", "--revs", "--window=0", "--delta-base-offset", str(ready / "pack"))
    repo.git.run(*pack, stdin=f"{snapshot.commit}\n".encode())
