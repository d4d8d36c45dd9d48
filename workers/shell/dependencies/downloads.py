"""What setup commands downloaded, kept so that the next one need not.

Each snapshot of a repository gets one folder, written once, from a setup on the unpatched tree. Every
setup works on a copy, so nothing that a member wrote is ever seen by another.
"""

import asyncio
import contextlib
import hashlib
import os
import time
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path
from weakref import WeakValueDictionary

from council.records.project import CommandResult, Project
from council.repo.folders import remove_folder
from workers.errors import AttemptFailed
from workers.shell.process import copy

_STORES = (
    *(".cache", ".npm", "Library/Caches", ".local/share/pnpm/store", "Library/pnpm/store", ".yarn/berry"),
    *(".bun/install/cache", ".local/share/uv/python", ".cargo/registry", ".cargo/git", "go/pkg/mod"),
    *(".m2/repository", ".m2/wrapper", ".gradle/caches", ".gradle/wrapper", ".nuget/packages"),
)
_DAY = 24 * 3600
_KEEP_LATEST_SECONDS = 7 * _DAY
_KEEP_OTHERS_SECONDS = 3600


class Downloads:
    """A cache of package managers' downloads."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._first_setups: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    async def around(
        self, setup: Callable[[], Awaitable[CommandResult]], project: Project, home: Path, *, trusted: bool
    ) -> CommandResult:
        """Run `setup` with earlier downloads in `home`, where no command has run yet."""
        kept = self._root / _digest(project.checkout) / _digest(f"{project.snapshot.commit} {project.setup}")
        if trusted:
            # Legs start together. One downloads, and the others wait for it.
            async with self._first_setups.setdefault(kept, asyncio.Lock()):
                if not await asyncio.to_thread(kept.exists):
                    await _restore(kept, home)
                    result = await setup()
                    if result.passed:
                        await _keep(home, kept)
                    return result
        await _restore(kept, home)
        return await setup()

    def tidy(self) -> None:
        for repository in self._root.glob("*"):
            with contextlib.suppress(OSError):  # Another worker may be tidying too.
                latest = _latest(repository)
                for folder in repository.iterdir():
                    limit = _KEEP_LATEST_SECONDS if folder == latest else _KEEP_OTHERS_SECONDS
                    if time.time() - folder.stat().st_mtime > limit:
                        remove_folder(folder.rename(_unfinished(repository)))
                repository.rmdir()


async def _restore(kept: Path, home: Path) -> None:
    if source := await asyncio.to_thread(_choose, kept):
        await _copy_stores(source, home)


async def _keep(home: Path, kept: Path) -> None:
    draft = _unfinished(kept.parent)
    try:
        # Setup has passed: a full disk, or another worker getting there first, only costs downloads.
        with contextlib.suppress(OSError, AttemptFailed):
            await asyncio.to_thread(draft.mkdir, parents=True)
            await _copy_stores(home, draft)
            await asyncio.to_thread(draft.rename, kept)
    finally:
        await asyncio.to_thread(remove_folder, draft)


async def _copy_stores(source: Path, target: Path) -> None:
    present = await asyncio.to_thread(lambda: [name for name in _STORES if (source / name).is_dir()])
    for name in present:
        await copy(source / name, target / name)


def _choose(kept: Path) -> Path | None:
    source = kept if kept.exists() else _latest(kept.parent)
    if source:
        os.utime(source)
    return source


def _latest(repository: Path) -> Path | None:
    return max(repository.glob("[!.]*"), key=lambda folder: folder.stat().st_mtime, default=None)


def _unfinished(repository: Path) -> Path:
    return repository / f".{uuid.uuid4().hex}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]
