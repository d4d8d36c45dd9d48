"""Each member writes a patch in its own worktree. Those that the evidence allows go to a blind arbiter."""

import asyncio
from typing import Annotated

from pydantic import Field

from council.errors import CouncilError
from council.records.result import Leg
from council.records.roster import Member
from council.strategy import Context, Outcome, Plan, Seats, strategy
from strategies.evidence.examiner import CROSS_TESTS
from strategies.judging.plan import JudgedParams, judged_plan
from strategies.selection.selector import Selector
from strategies.selection.wording import patch_won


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


def plan(seats: Seats, params: CompeteParams) -> Plan:
    if (params.first_pass or params.repair) and not seats.verify:
        raise CouncilError("first_pass and repair go by the verify command. Add --verify CMD.")
    return judged_plan(seats, params, params.ballot_diff_chars or 0)


@strategy(CompeteParams, plan, code="always", judged=True)
async def compete(job: Context, params: CompeteParams) -> Outcome:
    """Members race to write a patch; the arbiter picks among those that pass, or refuses them all."""
    chars = params.ballot_diff_chars or 0
    selector = Selector(job, review=params.review, params=params, chars=chars, cross_tests=params.cross_tests)
    return await race(job, params, selector)


async def race(job: Context, params: CompeteParams, selector: Selector) -> Outcome:
    await job.start_baseline()  # Members are told how it fails.
    first = None

    async def enter(member: Member) -> Leg:
        nonlocal first
        leg = await _build(job, selector, member, params)
        if params.first_pass and await selector.needs_no_second_look(leg):
            first = await job.remember("first-pass", leg.id)
            for other in job.members:
                for key in _keys(other, params.repair):
                    await job.stop(key)
        return leg

    legs = await asyncio.gather(*map(enter, job.members))
    if first:
        winner = next(leg for leg in legs if leg.id == first)
        return patch_won(winner, "first-pass", "It was the first to pass verification.", reviewed=False)
    return await selector.select(legs)


async def _build(job: Context, selector: Selector, member: Member, params: CompeteParams) -> Leg:
    first_key, *repair_keys = _keys(member, params.repair)
    leg = await job.run(first_key, member, instruction=selector.instruction(), offers="patch")
    # A leg that hit a cap may still have got there, so its patch is examined like any other.
    leg = await selector.examine(leg, has_rivals=not params.first_pass)
    for key in repair_keys:
        result = leg.evidence.result if leg.evidence else None
        if leg.verified is not False or leg.failure or not result or not await job.extend_plan(key, 1):
            break
        shown = {"output of the verify command": result.output[-8000:]}
        again = await job.run(
            key,
            member,
            instruction="Your patch failed. Repair it.",
            shown=shown,
            offers="patch",
            continuing=leg,
        )
        if again.patch == leg.patch:
            break
        leg = await selector.examine(again, has_rivals=not params.first_pass)
    return leg


def _keys(member: Member, repairs: int) -> list[str]:
    return [member.name, *(f"{member.name}/repair-{number}" for number in range(1, repairs + 1))]
