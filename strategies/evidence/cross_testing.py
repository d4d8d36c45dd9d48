"""Running the tests that candidates wrote against each other's patches."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from council.records.ballot import CrossTest
from council.records.project import Overlay
from council.records.result import Leg
from council.strategy import Context
from strategies.evidence.agreement import PASSED, Behaviour
from strategies.evidence.changes import Change, changes
from strategies.evidence.likeness import alike
from strategies.evidence.narrow_runs import NarrowRuns
from strategies.evidence.protection import is_test
from strategies.evidence.runs import NotRun, Run, verify
from strategies.evidence.verification import Runs
from strategies.evidence.wording import listed

_WHOLE_COMMAND = ""


@dataclass(frozen=True)
class CandidateTests:
    """One candidate's tests, and how every candidate behaves on them."""

    author: str
    tests: tuple[str, ...]
    runs: Mapping[str, Run]
    """By leg."""
    on_base: Run | None
    independent: bool = False
    """They are the tester's."""

    @property
    def passed_by_none(self) -> tuple[str, ...]:
        columns = zip(*(_behaviour(run, self.tests) for run in self.runs.values()), strict=True)
        return tuple(name for name, column in zip(self.tests, columns, strict=True) if PASSED not in column)

    def behaviour(self, leg: str, *, only_new: bool = False) -> list[Behaviour]:
        """How a candidate does on each test; with `only_new`, on those that the base fails and some pass."""
        tests = self.tests
        if only_new:
            on_base = _behaviour(self.on_base, tests) if self.on_base else [PASSED] * len(tests)
            tests = tuple(name for name, each in zip(tests, on_base, strict=True) if each != PASSED)
            tests = tuple(sorted(set(tests).difference(self.passed_by_none))) if self.independent else tests
        return _behaviour(self.runs[leg], tests)

    def cell(self, leg: str) -> CrossTest:
        behaviour, is_whole = self.behaviour(leg), self.tests == (_WHOLE_COMMAND,)
        failing = (name for name, each in zip(self.tests, behaviour, strict=True) if each != PASSED)
        return CrossTest(
            author=self.author,
            passed=behaviour.count(PASSED),
            total=len(self.tests),
            failing=self.runs[leg].failing if is_whole else tuple(failing),
            whole_command=is_whole,
            independent=self.independent,
        )


class CrossTester:
    """Makes the runs of one contest's tests on its patches, each only once."""

    def __init__(self, job: Context, narrow: NarrowRuns) -> None:
        self._job, self._narrow = job, narrow
        self._entered: list[tuple[Leg, asyncio.Task[Run]]] = []
        self._runs: dict[tuple[str, str], Run | None] = {}
        self._on_base: dict[str, Run | None] = {}
        self._changed_tests: dict[str, list[Change]] = {}

    def add_own_runs(self, leg: Leg, runs: Runs) -> None:
        self._runs[leg.id, leg.id], self._on_base[leg.id] = runs.own, runs.checks_alone

    async def run_early(self, leg: Leg, own_run: asyncio.Task[Run]) -> None:
        """Try a patch and those entered before it on each other's tests, without waiting for the ballot."""
        rivals = [(other, run) for other, run in self._entered if not _has_failed(run)]
        if any(len(alike([leg, other])) == 1 for other, _ in rivals):
            return
        self._entered.append((leg, own_run))

        async def run_pair(author: Leg, tested: Leg, rivals_run: asyncio.Task[Run]) -> None:
            is_green = Run(await self._job.baseline()).ever_passed
            if not self.tests_of(author) or _has_failed(own_run) or _has_failed(rivals_run):
                return
            if await self._narrowed(author, tested):
                return
            # A whole run is made only for two patches that will share a ballot, as any do on a green base.
            if is_green and await _passes(own_run) and await _passes(rivals_run):
                await self._run(author, tested)

        pairs = [(*pair, run) for other, run in rivals for pair in ((leg, other), (other, leg))]
        await asyncio.gather(*(run_pair(*pair) for pair in pairs))

    def tests_of(self, leg: Leg) -> tuple[Change, ...]:
        """A candidate's new and changed test files, if it added a line to any."""
        tests = tuple(each for each in self._test_changes(leg) if not each.is_gone)
        return tests if any(each.added for each in tests) else ()

    async def suites(
        self, candidates: Sequence[Leg], most: int, rivals: Sequence[Leg]
    ) -> list[CandidateTests]:
        """Run the candidates' and `rivals`' tests on the candidates. The order is not the roster's."""
        authors = list(
            {tests: leg for leg in (*rivals, *candidates) if (tests := self.tests_of(leg))}.values()
        )
        chosen = self._job.random("cross-tests").sample(authors, min(most, len(authors)))
        if len(chosen) < len(authors):
            await self._job.warn(f"Cross-testing used {len(chosen)} of {len(authors)} candidates' tests.")
        suites = await asyncio.gather(*(self._suite(author, candidates) for author in chosen))
        return [suite for suite in suites if suite]

    def _test_changes(self, leg: Leg) -> list[Change]:
        if leg.id not in self._changed_tests:
            changed = changes(self._job.tree, leg.patch)
            self._changed_tests[leg.id] = [each for each in changed if is_test(each.path)]
        return self._changed_tests[leg.id]

    async def testers_suite(self, tester: Leg, candidates: Sequence[Leg]) -> CandidateTests | None:
        """Those of the tester's tests that fail on the base, and how each candidate does on them."""
        job = self._job
        on_base = await self._run(tester, Leg(id="base", patch=job.tree)) if self.tests_of(tester) else None
        if on_base is None or on_base.passed:
            lack = "no test that fails on the base" if on_base else "no test that could be run"
            await job.warn(f"{tester.id} wrote {lack}, so it shows nothing of the patches.")
            return None
        if not (runs := await self._run_on_all(tester, candidates)):
            return None
        if not (tests := _failing_without_a_fix(Run(await job.baseline()), on_base, list(runs.values()))):
            await job.warn(
                f"{tester.id} wrote no test that fails on the base, so it shows nothing of the patches."
            )
            return None
        return CandidateTests(tester.id, tests, runs, on_base, independent=True)

    async def _run_on_all(self, author: Leg, candidates: Sequence[Leg]) -> dict[str, Run] | None:
        tried = await asyncio.gather(*(self._run(author, leg) for leg in candidates))
        runs = {leg.id: run for leg, run in zip(candidates, tried, strict=True) if run}
        return runs if len(runs) == len(candidates) else None

    async def _suite(self, author: Leg, candidates: Sequence[Leg]) -> CandidateTests | None:
        own = self._runs.get((author.id, author.id))
        if not own or not (runs := await self._run_on_all(author, candidates)):
            return None
        if not (tests := await self._telling_tests(own, list(runs.values()))):
            await self._job.warn(
                f"The verify command ran no new test of {author.id}, and its changed tests "
                "do not tell the patches apart."
            )
            return None
        return CandidateTests(author.id, tests, runs, self._on_base.get(author.id))

    async def _telling_tests(self, own: Run, runs: Sequence[Run]) -> tuple[str, ...]:
        """Those that the author added, and those that it changed so that another candidate fails."""
        if own.report is None:
            return (_WHOLE_COMMAND,)
        base = Run(await self._job.baseline()).report
        known = set(base.names if base else ())
        # A test in another file is not known to pass where the run left it out.
        runs = [run for run in runs if run.narrowed] or runs
        failed = {name for run in runs if run.report for name in run.report.failed}
        added = set(own.report.passed) - known
        # An old file gains tests if it takes its cases from the code. A narrowed run has not failed those.
        for run in runs:
            if run.narrowed and run.report and set(run.report.failed) <= set(own.report.passed):
                added &= set(run.report.names)
        return tuple(name for name in own.report.passed if name in added or name in failed)

    async def _run(self, author: Leg, leg: Leg) -> Run | None:
        job, pair = self._job, (author.id, leg.id)
        if pair not in self._runs:
            key, overlays = f"{leg.id}/cross/{author.id}", self._overlays(author, leg)
            try:
                self._runs[pair] = await self._narrowed(author, leg) or await verify(
                    job, key, leg.patch, *overlays
                )
            except NotRun as error:
                self._runs[pair] = None
                await job.warn(f"The tests of {author.id} could not be run on {leg.id}: {error}")
        return self._runs[pair]

    async def _narrowed(self, author: Leg, leg: Leg) -> Run | None:
        if not await self._narrow.covers(tests := self.tests_of(author)):
            return None
        key, files = f"{leg.id}/cross/{author.id}", [each.path for each in tests]
        return await self._narrow.run(key, author, files, leg.patch, *self._overlays(author, leg))

    def _overlays(self, author: Leg, leg: Leg) -> tuple[Overlay, Overlay]:
        """Put the author's tests in place of the leg's own, which could hide a failure or cause one."""
        return (
            Overlay(source=self._job.tree, paths=tuple(each.path for each in self._test_changes(leg))),
            Overlay(source=author.patch, paths=tuple(each.path for each in self.tests_of(author))),
        )


def _failing_without_a_fix(base: Run, on_base: Run, runs: Sequence[Run]) -> tuple[str, ...]:
    """The names of the tests that fail in `on_base`, and did not on the base.

    A file that does not load or compile there names none of its tests, so the candidates' runs supply them.
    """
    named = [set(run.report.names) for run in runs if run.report]
    if on_base.report is None:
        known = base.report.names if base.report else ()
        return tuple(sorted(set.intersection(*named).difference(known))) if named else (_WHOLE_COMMAND,)
    seen, tests = set().union(*named), set()
    for failed in set(on_base.failing).difference(base.failing):
        tests |= {name for name in seen if name.startswith((f"{failed}::", f"{failed}."))} or {failed}
    return tuple(sorted(tests))


def _has_failed(run: asyncio.Task[Run]) -> bool:
    return run.done() and bool(run.cancelled() or run.exception() or not run.result().passed)


async def _passes(run: asyncio.Task[Run]) -> bool:
    await asyncio.wait([run])
    return not _has_failed(run)


def outclassed(rows: Mapping[str, Sequence[Behaviour]]) -> set[str]:
    """The candidates that cross-testing sets back.

    Those that another beats on the tests that most pass. A test that few pass may be a private quirk.
    """
    columns = list(zip(*rows.values(), strict=True))
    common = [place for place, column in enumerate(columns) if column.count(PASSED) * 2 > len(rows)]
    passes = {leg: {place for place in common if row[place] == PASSED} for leg, row in rows.items()}
    return {leg for leg, own in passes.items() if any(own < other for other in passes.values())}


def describe_cell(cell: CrossTest, number: int, *, is_own: bool) -> str:
    whose = "an independent tester's" if cell.independent else "its own" if is_own else "another candidate's"
    if cell.whole_command:
        outcome = f"it {'passes' if cell.passed else 'fails'} with those test files in place"
        outcome += f" ({listed(cell.failing)})" if cell.failing else ""
    else:
        failing = f", and fails {listed(cell.failing)}" if cell.failing else ""
        outcome = f"it passes {cell.passed} of {cell.total}{failing}"
    return f"Cross-testing, set {number} ({whose} tests): {outcome}."


def _behaviour(run: Run, tests: Sequence[str]) -> list[Behaviour]:
    seen: dict[str, Behaviour] = {_WHOLE_COMMAND: PASSED if run.passed else None}
    if report := run.report:
        seen |= dict.fromkeys(report.passed, PASSED)
        seen |= {name: message and f"failed: {message}" for name, message in report.failed.items()}
    return [seen.get(name) for name in tests]
