"""Checking patches, and deciding which of them are fit for the ballot."""

from collections.abc import Sequence
from typing import get_args

from council.records.ballot import Evidence, Standing
from council.records.result import Leg
from council.strategy import Context
from strategies.evidence.agreement import support
from strategies.evidence.cross_testing import CrossTester, describe_cell, outclassed
from strategies.evidence.protection import Protection
from strategies.evidence.runs import NotRun
from strategies.evidence.verification import gather_evidence
from strategies.judging.entries import alike

CROSS_TESTS = 5


class Examiner:
    def __init__(self, job: Context, *, cross_tests: int = CROSS_TESTS) -> None:
        """`cross_tests` is the most candidates whose tests are run on the others."""
        self._job, self._cross_tests = job, cross_tests
        self._protection = Protection(job.verify or "", job.protect)
        self._cross_tester = CrossTester(job, self._protection)

    async def examine(self, leg: Leg) -> Leg:
        """The leg with its evidence, if it changed anything."""
        job = self._job
        if not leg.patch or leg.patch == job.tree:
            return leg
        try:
            evidence, run = await gather_evidence(job, self._protection, leg)
        except NotRun as error:
            await job.warn(f"{leg.id} could not be verified: {error}")
            return leg
        if run:
            self._cross_tester.add_own_run(leg, run)
        return await job.attach(leg, evidence) if run or evidence.notes else leg

    async def shortlist(self, examined: Sequence[Leg]) -> list[Leg]:
        """Those of the best standing that any has, less those that cross-testing rules out."""
        if not self._job.verify:
            if any(map(self._cross_tester.tests_of, examined)):
                await self._job.warn(
                    "Candidates wrote tests, but no tests were run: that takes --verify CMD."
                )
            return list(examined)
        standings = {_standing(leg) for leg in examined}
        best = next((each for each in get_args(Standing) if each in standings), None)
        for leg in examined:
            if _standing(leg) not in (None, best):
                await self._set_aside(leg)
        return await self._cross_test([leg for leg in examined if best and _standing(leg) == best])

    async def _set_aside(self, leg: Leg) -> None:
        note = "It is left off the ballot, since another candidate has better evidence."
        # Its pass was worth something only for want of a better one.
        verified = leg.verified and _standing(leg) == "altered"
        await self._amend(leg, [note], verified=verified)

    async def _cross_test(self, candidates: list[Leg]) -> list[Leg]:
        groups = alike(candidates)
        if len(groups) < 2 or not self._cross_tests:
            return candidates
        suites = await self._cross_tester.suites([group[0] for group in groups], self._cross_tests)
        if not suites:
            return candidates
        stands_for = {leg.id: group[0].id for group in groups for leg in group}
        rows = {
            leg.id: [each for suite in suites for each in suite.behaviour[stands_for[leg.id]]]
            for leg in candidates
        }
        dropped, kept = outclassed(rows), []
        for leg, backing in zip(candidates, support(list(rows.values())), strict=True):
            cells = tuple(suite.cell(stands_for[leg.id]) for suite in suites)
            notes = [
                describe_cell(cell, number, is_own=cell.author == stands_for[leg.id])
                for number, cell in enumerate(cells, 1)
            ]
            if leg.id in dropped:
                notes.append("It is left off the ballot, since it fails tests that most candidates pass.")
            kept.append(await self._amend(leg, notes, cross_tests=cells, support=backing))
        return [leg for leg in kept if leg.id not in dropped]

    async def _amend(self, leg: Leg, notes: Sequence[str], **fields: object) -> Leg:
        evidence = leg.evidence or Evidence()
        update = fields | {"notes": (*evidence.notes, *notes)}
        return await self._job.attach(leg, evidence.model_copy(update=update))


def is_clean_pass(leg: Leg) -> bool:
    """It passed, and nothing about how it did so calls for a second look."""
    return bool(leg.verified and leg.evidence and not leg.evidence.flags)


def _standing(leg: Leg) -> Standing | None:
    return leg.evidence.standing if leg.evidence else None
