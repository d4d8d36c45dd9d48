"""Each member writes a patch in its own worktree. Those that the evidence allows go to a blind arbiter."""

import asyncio

from pydantic import Field

from council.errors import CouncilError, ExitCode
from council.records.result import Leg
from council.records.roster import Member
from council.strategy import Context, Outcome, Plan, Seats, strategy
from strategies.evidence.examiner import CROSS_TESTS, Examiner, is_clean_pass
from strategies.judging.choice import choose, nothing_offered, won
from strategies.judging.plan import JudgedParams, judged_plan


class CompeteParams(JudgedParams):
    ballot_diff_chars: int = Field(6000, ge=200)
    """How much of each diff stands on the ballot."""
    cross_tests: int = Field(CROSS_TESTS, ge=0)
    """The most candidates whose tests are run on the others. 0 turns cross-testing off."""
    first_pass: bool = False
    """The first candidate that verifies wins, and the other members are stopped."""
    repair: int = Field(0, ge=0, le=20)
    """How often a member whose patch fails is shown the output and tries again."""


def plan(seats: Seats, params: CompeteParams) -> Plan:
    if (params.first_pass or params.repair) and not seats.verify:
        raise CouncilError("first_pass and repair go by the verify command. Add --verify CMD.")
    return judged_plan(seats, params, params.ballot_diff_chars)


@strategy(CompeteParams, plan, code="always", judged=True)
async def compete(job: Context, params: CompeteParams) -> Outcome:
    """Members race to write a patch; the arbiter picks among those that pass."""
    examiner = Examiner(job, cross_tests=params.cross_tests)
    first = None

    async def enter(member: Member) -> Leg:
        nonlocal first
        leg = await _build(job, examiner, member, params.repair)
        if params.first_pass and is_clean_pass(leg):
            first = await job.remember("first-pass", leg.id)
            for other in job.members:
                for key in _keys(other, params.repair):
                    await job.stop(key)
        return leg

    legs = await asyncio.gather(*map(enter, job.members))
    if first:
        winner = next(leg for leg in legs if leg.id == first)
        return won(winner, "first-pass", "It was the first to pass verification, so no judge was asked.")
    changed = [leg for leg in legs if leg.patch and leg.patch != job.tree]
    if not changed:
        return nothing_offered(legs, "No member changed anything")
    if candidates := await examiner.shortlist(changed):
        return await choose(job, candidates, legs, params, params.ballot_diff_chars)
    if all(leg.verified is None for leg in changed):
        return Outcome.failed("No candidate could be verified: the command's workers failed.")
    return Outcome.failed(f"No candidate passed `{job.verify}`.", ExitCode.VERIFICATION_FAILED)


async def _build(job: Context, examiner: Examiner, member: Member, repairs: int) -> Leg:
    instruction = "Make the change in the repository's files."
    if job.verify:
        instruction += f" Afterwards it will be checked with: {job.verify}"
    first_key, *repair_keys = _keys(member, repairs)
    # A leg that hit a cap may still have got there, so its patch is examined like any other.
    leg = await examiner.examine(await job.run(first_key, member, instruction=instruction, offers="patch"))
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
        leg = await examiner.examine(again)
    return leg


def _keys(member: Member, repairs: int) -> list[str]:
    return [member.name, *(f"{member.name}/repair-{number}" for number in range(1, repairs + 1))]
