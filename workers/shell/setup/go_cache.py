"""Go's build cache from the base's run. Without it, each worktree would compile the standard library again.

Its entries are named by their inputs, so they suit any later tree. Each worktree gets a copy.
"""

import asyncio
import os
import time
import uuid
from pathlib import Path

from council.records.project import Project
from council.repo.folders import remove_folder
from workers.errors import AttemptFailed
from workers.shell.environment import GO_CACHE
from workers.shell.process import copy
from workers.shell.setup.entries import DAY, digest, drafting, expire, latest


class GoCache:
    """Keeps the latest build cache of each repository. Trouble with the disk only costs time."""

    def __init__(self, root: Path) -> None:
        self._root = root

    async def keep(self, project: Project, home: Path) -> None:
        """Keep a home's build cache. Nothing but the unpatched tree may have run there."""
        if await asyncio.to_thread((home / GO_CACHE).is_dir):
            async with drafting(self._root / digest(project.cache_name) / uuid.uuid4().hex) as draft:
                await copy(home / GO_CACHE, draft)
                await asyncio.to_thread(_expire_test_results, draft)

    async def restore(self, project: Project, home: Path) -> None:
        try:
            if kept := await asyncio.to_thread(latest, self._root / digest(project.cache_name)):
                await asyncio.to_thread(os.utime, kept)
                await copy(kept, home / GO_CACHE)
        except (OSError, AttemptFailed):
            await asyncio.to_thread(remove_folder, home / GO_CACHE)

    def tidy(self) -> None:
        expire(self._root, 7 * DAY)


def _expire_test_results(cache: Path) -> None:
    """Expire cached test results, as `go clean -testcache` does, so that every test is really run."""
    (cache / "testexpire.txt").unlink(missing_ok=True)
    (cache / "testexpire.txt").write_text(f"{time.time_ns()}\n")
