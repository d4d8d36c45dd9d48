"""Deleting old jobs, and giving back the space that they took here and in Redis."""

from datetime import timedelta

from council.paths import cache_dir
from council.repo.delivery.receipts import discard_receipts
from council.repo.folders import remove_folder, unlocked_folders
from council.repo.packs import cached_chunks
from council.store import Store


def delete_jobs(store: Store, older_than: timedelta, *, embedded: bool, routine: bool = False) -> list[str]:
    """Delete the jobs that ended that long ago, and return their ids.

    A `routine` call is one of many, so it does little unless it finds a job.
    """
    deleted = store.jobs.collect(older_than, skip_young=routine)
    if deleted or not routine:
        discard_receipts(set(deleted))
        drop_orphaned_caches(store)
        if embedded:
            store.fleet.rewrite_file()
    return deleted


def drop_orphaned_caches(store: Store) -> None:
    """Remove this machine's copies of snapshots that Redis no longer has."""
    for parent in (cache_dir() / "snapshots", cache_dir() / "work" / "caches"):
        for cache in unlocked_folders(parent):
            # One that a crash left half written is of no use either.
            if not (cache / "whole").exists() or not store.blobs.has(cached_chunks(cache)):
                remove_folder(cache)
