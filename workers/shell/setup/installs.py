"""What a setup command made on an unpatched tree, kept so that other worktrees need not run it.

A worktree gets a copy only if the command would make the same there: it is the same tree, or the
command only installs dependencies and its inputs are the same.
"""

import asyncio
import contextlib
import functools
import json
import os
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from council.records.project import CommandResult, Project
from council.repo.folders import remove_folder
from workers.errors import AttemptFailed
from workers.shell.environment import index_files
from workers.shell.launch import Launcher
from workers.shell.layout import Layout
from workers.shell.process import copy
from workers.shell.setup import changes
from workers.shell.setup.downloads import Downloads
from workers.shell.setup.entries import DAY, digest, discard, drafting, expire
from workers.shell.setup.fingerprint import fingerprint
from workers.shell.setup.go_cache import GoCache
from workers.shell.setup.installers import Inputs, find_inputs

_Setup = Callable[[], Awaitable[CommandResult]]

_RECORD = "record.json"
_STAGE = "install"
"""The folder in a shell's scratch that an entry passes through, on its way in or out."""
_GIT_STATE = re.compile(r"tree/\.git(?!/(config|hooks)(/|$))(/|$)")
"""Commits and branches, which would not fit another worktree's repository."""
_DEPENDENCIES = re.compile(r"(home|tree/\.?venv)(/|$)")


class _Record(NamedTuple):
    """What an entry holds besides the files that setup made."""

    tree: str | None
    """A digest of the tree that it ran on."""
    removed: list[str]


class Installs:
    """A cache of installed dependencies, in front of the cache of downloads."""

    def __init__(self, cache: Path) -> None:
        self._root = cache / "installs"
        self._downloads = Downloads(cache / "downloads")
        self.go_cache = GoCache(cache / "go-builds")
        self._being_made: dict[Path, asyncio.Event] = {}

    async def around(
        self,
        setup: _Setup,
        project: Project,
        layout: Layout,
        furnish: Callable[[], Awaitable[Launcher]],
        *,
        trusted: bool,
    ) -> CommandResult:
        """Run `setup`, or put its result in place, in a shell where no command has run yet."""
        run = functools.partial(self._downloads.around, setup, project, layout.home, trusted=trusted)
        # Only in bubblewrap does every worktree have the same path, and can a command write nowhere else.
        if not (layout.mounted and project.setup):
            return await run()
        repository = self._root / digest(project.cache_name)
        inputs = await asyncio.to_thread(find_inputs, project.setup, layout.worktree, project.env)
        tree = digest(repr((project.snapshot.commit, project.history, project.copies))) if trusted else None
        # A command that is not an installer may prepare a service, which matters if later ones can reach it.
        if inputs or (tree and not (project.allow_local or project.allow_network)):
            key = await asyncio.to_thread(_key, project, layout, await furnish(), inputs or tree)
            entry = repository / key
            async with self._turn(entry, trusted=trusted) as keeps:
                if not keeps and (record := await _fetch(entry, layout)):
                    partly = bool(inputs and inputs.installs_project and record.tree != tree)
                    await asyncio.to_thread(_put_in_place, record, layout, partly=partly)
                    result = await setup() if partly else CommandResult(exit_code=0, output="")
                else:
                    result = await (_run_and_keep(run, entry, tree, layout) if keeps else run())
        else:
            result = await run()
        if not result.passed:
            # To learn whether a patch is to blame, the caller sets up the unpatched tree. That must run.
            await asyncio.to_thread(_discard_all, repository)
        return result

    def tidy(self) -> None:
        expire(self._root, DAY)
        self._downloads.tidy()
        self.go_cache.tidy()

    @contextlib.asynccontextmanager
    async def _turn(self, entry: Path, *, trusted: bool) -> AsyncIterator[bool]:
        """Yield whether this setup is to make the entry. Legs start together, and the others wait for it."""
        is_there = await asyncio.to_thread(_is_fresh, entry)
        if is_there or not trusted:
            yield False
        elif made := self._being_made.get(entry):
            await made.wait()
            yield False
        else:
            self._being_made[entry] = asyncio.Event()
            try:
                yield True
            finally:
                self._being_made.pop(entry).set()


async def _run_and_keep(run: _Setup, entry: Path, tree: str | None, layout: Layout) -> CommandResult:
    before = await asyncio.to_thread(changes.list_files, layout)
    result = await run()
    if result.passed:
        async with drafting(entry) as draft:
            await asyncio.to_thread(_collect, before, tree, layout)
            await copy(layout.scratch / _STAGE, draft)  # It fails, and keeps nothing, if there is no stage.
        await asyncio.to_thread(remove_folder, layout.scratch / _STAGE)
    return result


def _collect(before: changes.Listing, tree: str | None, layout: Layout) -> None:
    """Gather the entry in the stage, unless setup changed the repository's commits or branches."""
    made, removed = changes.compare(before, changes.list_files(layout))
    made.pop("tree/.git/index", None)  # Even `git status` rewrites it.
    if not any(map(_GIT_STATE.match, [*made, *removed])):
        (stage := layout.scratch / _STAGE).mkdir()
        changes.collect(made, layout, stage)
        (stage / _RECORD).write_text(json.dumps(_Record(tree, removed)))


async def _fetch(entry: Path, layout: Layout) -> _Record | None:
    """Copy the entry to the stage. None if it is missing, or the disk is full."""
    stage = layout.scratch / _STAGE
    with contextlib.suppress(OSError, ValueError, AttemptFailed):
        made_at = await asyncio.to_thread(_made_at, entry)
        await asyncio.to_thread(os.utime, entry)
        await copy(entry, stage)
        # A copy of an entry that was discarded meanwhile may lack files.
        if await asyncio.to_thread(_made_at, entry) == made_at:
            return _Record(*json.loads(await asyncio.to_thread((stage / _RECORD).read_text)))
    await asyncio.to_thread(remove_folder, stage)
    return None


def _put_in_place(record: _Record, layout: Layout, *, partly: bool) -> None:
    """Move the staged entry into the shell's folders. With `partly`, only the virtualenv and the home."""
    stage, removed = layout.scratch / _STAGE, record.removed
    if partly:
        removed = list(filter(_DEPENDENCIES.match, removed))
        for path in stage.glob("*/*"):
            if not _DEPENDENCIES.match(str(path.relative_to(stage))):
                changes.remove(path)
    changes.apply(stage, removed, layout)
    remove_folder(stage)


def _made_at(entry: Path) -> float:
    return (entry / _RECORD).stat().st_mtime


def _is_fresh(entry: Path) -> bool:
    """Whether the entry is there. One that is a day old is discarded, since unpinned packages move on."""
    with contextlib.suppress(OSError):
        if time.time() - _made_at(entry) < DAY:
            return True
        discard(entry)
    return False


def _discard_all(repository: Path) -> None:
    for entry in repository.glob("[!.]*"):
        discard(entry)


def _key(project: Project, layout: Layout, launcher: Launcher, source: Inputs | str | None) -> str:
    settings = (sorted(launcher.setup_variables().items()), index_files(), project.covered)
    return digest(repr((project.setup, source, layout.shell_path, settings, fingerprint(launcher.borrowed))))
