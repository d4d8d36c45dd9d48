"""A worker's copy of the snapshots and histories it has seen."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from council.records.project import Blobs, History, Snapshot
from council.repo.folders import remove_folder, using_cache
from council.repo.packs import fetch, get_chunks, pack_name
from council.repo.private import PrivateRepo

_READY_PACKS = 4


def link_snapshot(caches: Path, snapshot: Snapshot, blobs: Blobs, objects: Path) -> None:
    """Make `objects` a git object folder that holds this snapshot and nothing else.

    The files are hard links: they cost no space, and they outlive the cache.
    """
    cache = caches / pack_name(snapshot.packs[0])

    def prepare(ready: Path) -> None:
        _pack(_with_snapshot(cache, snapshot, blobs), [snapshot.commit], ready)

    with using_cache(cache):
        _link(cache / "ready" / snapshot.commit, prepare, objects)


def link_history(caches: Path, snapshot: Snapshot, history: History, blobs: Blobs, objects: Path) -> bytes:
    """Add this history, and nothing else, to `objects`. Returns its tags, as a `packed-refs` file."""
    cache = caches / pack_name(snapshot.packs[0])
    name = hashlib.sha256(history.model_dump_json().encode()).hexdigest()[:32]

    def prepare(ready: Path) -> None:
        files = _with_snapshot(cache, snapshot, blobs).path / "objects"
        repo = PrivateRepo(cache / f"history-{history.object_format}")
        repo.create(files if history.object_format == "sha1" else None, history.object_format)
        fetch(repo, history, blobs)
        (repo.path / "shallow").write_text("".join(f"{commit}\n" for commit in history.shallow))
        (ready / "tags").write_bytes(tags := get_chunks(history.tags, blobs))
        _pack(repo, [history.head, *(line.split()[0].decode() for line in tags.splitlines())], ready)

    with using_cache(cache):
        _link(cache / "ready-histories" / name, prepare, objects)
        return (cache / "ready-histories" / name / "tags").read_bytes()


def _with_snapshot(cache: Path, snapshot: Snapshot, blobs: Blobs) -> PrivateRepo:
    repo = PrivateRepo(cache / "git")
    repo.create()
    fetch(repo, snapshot, blobs)
    return repo


def _link(ready: Path, prepare: Callable[[Path], None], objects: Path) -> None:
    if not ready.exists():
        newest_first = sorted(ready.parent.glob("*"), key=lambda each: -each.stat().st_mtime)
        for stale in newest_first[_READY_PACKS - 1 :]:
            remove_folder(stale)
        ready.mkdir(parents=True)
        prepare(ready)
    os.utime(ready)
    (objects / "pack").mkdir(parents=True, exist_ok=True)
    for file in ready.glob("pack-*"):
        (objects / "pack" / file.name).hardlink_to(file)


def _pack(repo: PrivateRepo, tips: list[str], ready: Path) -> None:
    """Pack only what `tips` lead to: the fetched packs also hold other jobs' branches and removed files."""
    # The history of a partial clone lacks objects.
    walk = ("rev-list", "--objects", "--missing=allow-any", "--stdin")
    listed = repo.git.run(*walk, stdin="".join(f"{tip}\n" for tip in tips).encode())
    repo.git.run("pack-objects", "-q", "--window=0", "--delta-base-offset", str(ready / "pack"), stdin=listed)
