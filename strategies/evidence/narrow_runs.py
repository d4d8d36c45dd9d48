"""Runs of only the tests in question, in place of the whole suite where that shows the same."""

import asyncio
from collections.abc import Sequence

from pathspec import PathSpec

from council.records.project import Narrowing, Overlay, Patch
from council.strategy import Context, Leg
from strategies.evidence.changes import Change, changes
from strategies.evidence.protection import Protection, is_test
from strategies.evidence.runs import NotRun, Run, verify


class NarrowRuns:
    """Makes one contest's narrowed runs, each only once."""

    def __init__(self, job: Context, protection: Protection) -> None:
        self._job, self._protection = job, protection
        self._runs: dict[str, asyncio.Task[Run | None]] = {}

    async def narrowing(self) -> Narrowing | None:
        """How runs can be narrowed. None if the base's run does not say, as an earlier release's does not."""
        return next((each.narrowing for each in await self._job.baseline()), None)

    async def covers(self, changed: Sequence[Change]) -> bool:
        """Whether each is a test file that can be run alone. A helper or a fixture may affect any test."""
        narrowing = await self.narrowing()
        can_run = PathSpec.from_lines("gitignore", narrowing.patterns if narrowing else ()).match_file
        return all(can_run(each.path) and not self._protection.is_runner(each.path) for each in changed)

    async def run(
        self, key: str, author: Leg, files: Sequence[str], tree: Patch, *overlays: Overlay
    ) -> Run | None:
        """Run these files for the sake of `author`'s tests. None if it takes the whole suite to tell."""
        run = await self._once(f"{key}/narrowed", files, tree, *overlays)
        if run is None or (run.passed and not run.report and Run(await self._job.baseline()).report):
            return None  # With no report, it could not be compared with the whole runs.
        if run.passed or run.failing:
            return run
        # No test is named. Either they do not compile, or the command does not bear being narrowed.
        own = [each.path for each in changes(self._job.tree, author.patch) if is_test(each.path)]
        control = await self._once(f"{author.id}/verify/narrowed", own, author.patch)
        return run if control and control.passed else None

    async def _once(self, key: str, files: Sequence[str], tree: Patch, *overlays: Overlay) -> Run | None:
        async def tried() -> Run | None:
            try:
                return await verify(self._job, key, tree, *overlays, only=sorted(set(files)))
            except NotRun:
                return None

        if files and key not in self._runs:
            self._runs[key] = asyncio.create_task(tried())
        return await self._runs[key] if files else None
