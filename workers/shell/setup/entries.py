"""The folders of a cache that workers share: `ROOT/REPOSITORY/ENTRY`, each written once."""

import asyncio
import contextlib
import hashlib
import os
import time
import uuid
from collections.abc import AsyncIterator
from pathlib import Path

from council.repo.folders import remove_folder
from workers.errors import AttemptFailed

DAY = 24 * 3600
_KEEP_OTHERS_SECONDS = 3600


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]


@contextlib.asynccontextmanager
async def drafting(entry: Path) -> AsyncIterator[Path]:
    """Yield a path to fill, which then becomes `entry`.

    A full disk, or another worker getting there first, raises nothing and leaves nothing.
    """
    draft = _unfinished(entry.parent)
    try:
        with contextlib.suppress(OSError, AttemptFailed):
            yield draft
            await asyncio.to_thread(draft.rename, entry)
    finally:
        await asyncio.to_thread(remove_folder, draft)


def discard(entry: Path) -> None:
    """Remove an entry. It loses its name first, so that nobody finds half of it."""
    with contextlib.suppress(OSError):  # Another worker may be removing it too.
        remove_folder(entry.rename(_unfinished(entry.parent)))


def latest(repository: Path) -> Path | None:
    """The entry that was used last. Whoever uses an entry touches it."""
    return max(repository.glob("[!.]*"), key=lambda folder: folder.stat().st_mtime, default=None)


def expire(root: Path, latest_seconds: float) -> None:
    """Remove unused entries: each repository's latest after `latest_seconds`, the others after an hour."""
    for repository in root.glob("*"):
        with contextlib.suppress(OSError):
            last = latest(repository)
            for entry in repository.iterdir():
                limit = latest_seconds if entry == last else _KEEP_OTHERS_SECONDS
                if time.time() - entry.stat().st_mtime > limit:
                    discard(entry)
            repository.rmdir()


def _unfinished(repository: Path) -> Path:
    return repository / f".{uuid.uuid4().hex}"
