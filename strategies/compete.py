"""Each member writes a patch in its own worktree. Those that the evidence allows go to a blind arbiter."""

import asyncio
from typing import Annotated

from pydantic import Field

from council.errors import CouncilError
from council.strategy import Context, Member, Outcome, Plan, Seat, Seats, strategy
from strategies.competing.building import Builders, write_tests
from strategies.competing.refinement import refine
from strategies.competing.reserve import with_reserve
from strategies.evidence.examiner import CROSS_TESTS
from strategies.judging.plan import JudgedParams, judged_plan
from strategies.selection.selector import Selector


class CompeteParams(JudgedParams):
    review: bool = True
    """The judge must accept even a lone or unanimous patch. Without this, it only chooses among several."""
    ballot_diff_chars: Annotated[int, Field(ge=200)] | None = None
    """The most of each diff that stands on the ballot. By default, as much as the judge has room for."""
    cross_tests: int = Field(CROSS_TESTS, ge=0)
    """The most candidates whose tests are run on the others. 0 turns cross-testing off."""
    first_pass: bool = False
    """The first candidate that verifies wins, unreviewed, and the other members are stopped."""
    repair: int = Field(0, ge=0, le=20)
    """How often a member whose patch fails is shown the output and tries again."""
    start: Annotated[int, Field(ge=1)] | None = None
    """How many members run first. The others run unless those agree and the judge accepts their work."""
    tester: Annotated[Member | None, Seat(from_roster=True)] = None
    """Writes tests from the task alone, beside the members. Those that fail on the base are run on each."""
    refine: int = Field(0, ge=0, le=10)
    """Rounds in which the winner, or else each refused patch, is reworked with the verdict and the rivals."""

    def hearings(self, members: int) -> int:
        return 1 + ((self.start or members) < members) + self.refine


def plan(seats: Seats, params: CompeteParams) -> Plan:
    if (params.first_pass or params.repair) and not seats.verify:
        raise CouncilError("first_pass and repair go by the verify command. Add --verify CMD.")
    if params.tester and not seats.verify:
        raise CouncilError("A tester's tests are run with the verify command. Add --verify CMD.")
    if params.first_pass and (params.start or params.tester or params.refine):
        raise CouncilError("first_pass asks no judge, so it cannot go with start, tester or refine.")
    judged = judged_plan(
        seats, params, params.ballot_diff_chars or 0, hearings=params.hearings(len(seats.members))
    )
    return judged.model_copy(update={"members": judged.members + bool(params.tester) + params.refine})


@strategy(CompeteParams, plan, code="always", judged=True)
async def compete(job: Context, params: CompeteParams) -> Outcome:
    """Members race to write a patch; the arbiter picks among those that pass, or refuses them all."""
    selector = Selector(
        job,
        review=params.review or bool(params.start),
        params=params,
        chars=params.ballot_diff_chars or 0,
        cross_tests=params.cross_tests,
        hearings=params.hearings(len(job.members)),
    )
    outcome = await race(job, params, selector)
    await selector.release_judges()
    return selector.with_offered_tests(outcome)


async def race(job: Context, params: CompeteParams, selector: Selector) -> Outcome:
    await job.start_baseline()  # Members are told how it fails.
    builders = Builders(job, selector, params.repair)
    if params.first_pass:
        return await builders.first_to_pass()
    if params.tester:
        selector.examiner.tester = asyncio.create_task(write_tests(job, params.tester))
    outcome = await with_reserve(builders, params.start or len(job.members))
    if selector.examiner.tester:  # Even with no patch to test, its work is kept for a replay.
        await selector.examiner.tester
    return await refine(job, selector, outcome, params.refine)
