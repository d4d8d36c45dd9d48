"""Each member writes a patch in its own worktree. Those that pass go to a blind arbiter."""

import asyncio

from pydantic import Field

from council.errors import ExitCode
from council.records.ballot import Evidence
from council.records.result import Leg
from council.records.roster import Member
from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from strategies.judging.choice import choose, judged_plan, nothing_offered


class CompeteParams(Params):
    ballot_diff_chars: int = Field(6000, ge=200)
    """How much of each diff the arbiter is shown."""


def plan(seats: Seats, params: CompeteParams) -> Plan:
    return judged_plan(seats, params.ballot_diff_chars)


@strategy(CompeteParams, plan, code="always", judged=True)
async def compete(job: Context, params: CompeteParams) -> Outcome:
    """Members race to write a patch; the arbiter picks among those that pass."""
    legs = await asyncio.gather(*(_build(job, member) for member in job.members))
    candidates = [leg for leg in legs if leg.patch]
    if not candidates:
        return nothing_offered(legs, "No member changed anything")
    if job.verify:
        candidates = [leg for leg in candidates if leg.verified]
    if not candidates and not any(leg.verified is False for leg in legs):
        return Outcome.failed("No candidate could be verified: the command's workers failed.")
    if not candidates:
        return Outcome.failed(f"No candidate passed `{job.verify}`.", ExitCode.VERIFICATION_FAILED)
    return await choose(job, candidates, legs, params.ballot_diff_chars)


async def _build(job: Context, member: Member) -> Leg:
    instruction = "Make the change in the repository's files."
    if job.verify:
        instruction += f" Afterwards it will be checked with: {job.verify}"
    leg = await job.run(member.name, member, instruction=instruction, offers="patch")
    # A leg that hit a cap may still have got there, so its patch is checked like any other.
    if not (leg.patch and job.verify):
        return leg
    check = await job.command(f"{member.name}/verify", job.verify, leg.patch)
    if check.result is None:
        await job.warn(f"{leg.id} could not be verified: {check.error}")
        return leg
    return await job.attach(leg, Evidence(verified=check.result.passed, result=check.result))
