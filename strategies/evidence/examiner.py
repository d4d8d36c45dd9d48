"""Running checks on patches, and recording what they show. What that is worth is the policy's to say."""

import asyncio
from collections.abc import Awaitable, Sequence

from council.records.ballot import Evidence, OfferedTests
from council.records.result import Leg
from council.strategy import Context
from strategies.evidence.agreement import support
from strategies.evidence.changes import changes, has_changes
from strategies.evidence.cross_testing import CandidateTests, CrossTester, describe_cell, outclassed
from strategies.evidence.likeness import alike
from strategies.evidence.narrow_runs import NarrowRuns
from strategies.evidence.offered_tests import PassedTests, offered
from strategies.evidence.protection import Protection
from strategies.evidence.runs import NotRun, Run, verify
from strategies.evidence.verification import Verification
from strategies.evidence.wording import counted

CROSS_TESTS = 5


class Examiner:
    """Attaches evidence to the legs of one contest."""

    def __init__(self, job: Context, *, cross_tests: int = CROSS_TESTS) -> None:
        """`cross_tests` is the most candidates whose tests are run on the others."""
        self._job, self._cross_tests = job, cross_tests
        self._protection = Protection(job.verify or "", job.protect)
        self._narrow = NarrowRuns(job, self._protection)
        self._cross_tester = CrossTester(job, self._narrow)
        self._verifications: dict[str, Verification] = {}
        self.tester: Awaitable[Leg] | None = None
        """The leg that writes tests beside the members, if there is one. It can be awaited again."""
        self._legs: dict[str, Leg] = {}
        self._passed: dict[str, list[tuple[CandidateTests, Run]]] = {}
        """For each cross-tested leg, the others' tests that it passed."""
        self._cross_notes: dict[str, list[str]] = {}

    async def examine(self, leg: Leg, *, has_rivals: bool = False) -> Leg:
        """The leg with its evidence, if it changed anything.

        If it `has_rivals` that will stand on its ballot, cross-testing begins beside its verification.
        """
        job, self._legs[leg.id] = self._job, leg
        if not has_changes(job.tree, leg.patch):
            return leg
        changed = await asyncio.to_thread(changes, job.tree, leg.patch)
        verification = self._verifications[leg.id] = Verification(job, self._protection, leg, changed)
        if not job.verify:
            evidence = await verification.evidence()
            return await job.attach(leg, evidence) if evidence.notes else leg
        own_run = asyncio.create_task(verify(job, f"{leg.id}/verify", leg.patch))
        verifying = self._verify(leg, verification, own_run)
        # With more members, whose tests are used is drawn once the ballot is known.
        if has_rivals and len(job.members) <= self._cross_tests:
            return (await asyncio.gather(verifying, self._cross_tester.run_early(leg, own_run)))[0]
        return await verifying

    async def _verify(self, leg: Leg, verification: Verification, own_run: asyncio.Task[Run]) -> Leg:
        try:
            runs = await verification.run(own_run, self._narrow)
        except NotRun as error:
            await self._job.warn(f"{leg.id} could not be verified: {error}")
            return leg
        self._cross_tester.add_own_runs(leg, runs)
        return await self._job.attach(leg, await verification.evidence())

    async def confirm(self, leg: Leg) -> Leg:
        """The leg with the evidence that it takes to win with no judge's word.

        That is the whole of a failing check, as the base wrote it, and not only the tests in question.
        """
        if not (leg.evidence and leg.verified and leg.evidence.narrowed) or leg.evidence.base_passed:
            return leg
        verification = self._verifications[leg.id]
        try:
            await verification.widen()
        except NotRun as error:
            await self._job.warn(f"{leg.id} could not be verified with the base's checks: {error}")
            return await self.amend(leg, [], standing="own-checks")
        whole = await verification.evidence()
        notes = [note for note in whole.notes if note not in leg.evidence.notes]
        fields = {
            name: getattr(whole, name) for name in ("standing", "narrowed", "defuses", "flags", "outputs")
        }
        return await self.amend(leg, notes, **fields)

    async def cross_test(
        self, candidates: list[Leg], rivals: Sequence[Leg] = ()
    ) -> tuple[list[Leg], list[Leg]]:
        """Run each one's tests on the others, and those of the tester and of `rivals` on all.

        Returns those that keep their place, and those that do not.
        """
        if not self._job.verify and any(map(self._cross_tester.tests_of, candidates)):
            await self._job.warn("Candidates wrote tests, but no tests were run: that takes --verify CMD.")
        groups = alike(candidates)
        suites = await self._suites([group[0] for group in groups], rivals) if self._job.verify else []
        if not suites:
            return candidates, []
        stands_for = {leg.id: group[0].id for group in groups for leg in group}
        # A test that the base passes too may only pin down what the task is there to change.
        rows = {
            leg: [each for suite in suites for each in suite.behaviour(stand_in, only_new=True)]
            for leg, stand_in in stands_for.items()
        }
        backing = dict(zip(rows, support(list(rows.values())), strict=True))
        # With no failing check to vouch for them, a majority's tests may only share a misreading.
        is_green = any(leg.evidence and leg.evidence.base_passed for leg in candidates)
        behind = set() if is_green else outclassed(rows)
        doubts = [note for suite in suites if suite.independent and (note := _passed_by_none(suite))]
        for note in doubts:
            await self._job.warn(note)
        tested = []
        for leg in candidates:
            own = stands_for[leg.id]
            cells = tuple(suite.cell(own) for suite in suites)
            notes = [describe_cell(cell, n, is_own=cell.author == own) for n, cell in enumerate(cells, 1)]
            notes += doubts
            if leg.id in behind:
                notes.append("Like the base, it fails tests that most candidates pass.")
            outputs = {
                f"cross-testing, set {number}": suite.runs[own].excerpt
                for number, (suite, cell) in enumerate(zip(suites, cells, strict=True), 1)
                if cell.passed < cell.total
            }
            fields = {"cross_tests": cells, "support": backing[leg.id], "cross_outputs": outputs}
            tested.append(await self.amend(self._without_cross_notes(leg), notes, **fields))
            self._cross_notes[leg.id] = notes
            self._passed[leg.id] = [
                (suite, suite.runs[own])
                for suite, cell in zip(suites, cells, strict=True)
                if cell.author != own and cell.passed == cell.total and suite.runs[own].passed
            ]
        return [leg for leg in tested if leg.id not in behind], [leg for leg in tested if leg.id in behind]

    def latest(self, leg_id: str) -> Leg:
        """A leg that was examined, with its evidence as it now stands."""
        return next((leg for leg in self._job.examined if leg.id == leg_id), self._legs[leg_id])

    def offered_tests(self, winner: Leg) -> tuple[OfferedTests, ...]:
        passed = {
            suite.author: PassedTests(
                self._cross_tester.tests_of(self._legs[suite.author]), run, self._fail_without_fix(suite)
            )
            for suite, run in self._passed.get(winner.id, ())
        }
        return offered(changes(self._job.tree, winner.patch), passed, self._protection) if passed else ()

    def _fail_without_fix(self, suite: CandidateTests) -> bool:
        if suite.independent:  # A tester's are used only if the command fails with them.
            return any(leg.evidence and leg.evidence.base_passed for leg in self._job.examined)
        evidence = self.latest(suite.author).evidence
        return bool(evidence and evidence.fails_without_fix)

    async def _suites(self, distinct: Sequence[Leg], rivals: Sequence[Leg]) -> list[CandidateTests]:
        async def of_members() -> list[CandidateTests]:
            is_worth_it = len(distinct) > 1 and self._cross_tests
            return await self._cross_tester.suites(distinct, self._cross_tests, rivals) if is_worth_it else []

        async def of_tester() -> CandidateTests | None:
            if self.tester is None:
                return None
            tester = await self.tester
            self._legs[tester.id] = tester
            return await self._cross_tester.testers_suite(tester, distinct)

        suites, testers = await asyncio.gather(of_members(), of_tester())
        return [*suites, testers] if testers else suites

    def _without_cross_notes(self, leg: Leg) -> Leg:
        """The leg without an earlier ballot's notes, which would tell a judge that it has been on one."""
        if not leg.evidence:
            return leg
        notes = tuple(note for note in leg.evidence.notes if note not in self._cross_notes.get(leg.id, ()))
        return leg.model_copy(update={"evidence": leg.evidence.model_copy(update={"notes": notes})})

    async def amend(self, leg: Leg, notes: Sequence[str], **fields: object) -> Leg:
        """The leg with further notes, and these fields of its evidence changed."""
        evidence = leg.evidence or Evidence()
        update = fields | {"notes": (*evidence.notes, *notes)}
        return await self._job.attach(leg, evidence.model_copy(update=update))


def _passed_by_none(suite: CandidateTests) -> str | None:
    if not (tests := suite.passed_by_none):
        return None
    which = (
        f"{counted(tests)} of the independent tester's" if all(tests) else "the independent tester's tests"
    )
    return f"No candidate passes {which}. Either they all miss something, or the tester misread the task."
