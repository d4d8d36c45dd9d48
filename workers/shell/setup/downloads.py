"""What setup commands downloaded, kept so that the next one need not.

Each snapshot of a repository gets one folder, written once, from a setup on the unpatched tree. Every
setup works on a copy, so nothing that a member wrote is ever seen by another.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from weakref import WeakValueDictionary

from council.records.project import CommandResult, Project
from workers.shell.process import copy
from workers.shell.setup.entries import DAY, digest, drafting, expire, latest

_STORES = (
    *(".cache", ".npm", "Library/Caches", ".local/share/pnpm/store", "Library/pnpm/store", ".yarn/berry"),
    *(".bun/install/cache", ".local/share/uv/python", ".cargo/registry", ".cargo/git", "go/pkg/mod"),
    *(".m2/repository", ".m2/wrapper", ".gradle/caches", ".gradle/wrapper", ".nuget/packages"),
)


class Downloads:
    """A cache of package managers' downloads."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._first_setups: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    async def around(
        self, setup: Callable[[], Awaitable[CommandResult]], project: Project, home: Path, *, trusted: bool
    ) -> CommandResult:
        """Run `setup` with earlier downloads in `home`, where no command has run yet."""
        kept = self._root / digest(project.cache_name) / digest(f"{project.snapshot.commit} {project.setup}")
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
        expire(self._root, 7 * DAY)


async def _restore(kept: Path, home: Path) -> None:
    if source := await asyncio.to_thread(_choose, kept):
        await _copy_stores(source, home)


async def _keep(home: Path, kept: Path) -> None:
    async with drafting(kept) as draft:
        await asyncio.to_thread(draft.mkdir, parents=True)
        await _copy_stores(home, draft)


async def _copy_stores(source: Path, target: Path) -> None:
    present = await asyncio.to_thread(lambda: [name for name in _STORES if (source / name).is_dir()])
    for name in present:
        await copy(source / name, target / name)


def _choose(kept: Path) -> Path | None:
    source = kept if kept.exists() else latest(kept.parent)
    if source:
        os.utime(source)
    return source
