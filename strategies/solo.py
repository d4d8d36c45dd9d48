"""One member alone, with no judge: what every other strategy has to beat."""

from council.errors import CouncilError, ExitCode
from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from strategies.evidence.examiner import Examiner
from strategies.judging.choice import nothing_offered, won


def plan(seats: Seats, params: Params) -> Plan:
    if len(seats.members) != 1:
        raise CouncilError(f"solo takes one member, and this job has {len(seats.members)}. Give one model.")
    return Plan(members=1)


@strategy(Params, plan, code="always")
async def solo(job: Context, params: Params) -> Outcome:
    """One member writes a patch, which is verified as in compete."""
    [member], examiner = job.members, Examiner(job)
    instruction = "Make the change in the repository's files."
    if job.verify:
        instruction += f" Afterwards it will be checked with: {job.verify}"
    leg = await examiner.examine(await job.run(member.name, member, instruction=instruction, offers="patch"))
    if not leg.patch or leg.patch == job.tree:
        return nothing_offered([leg], "The member changed nothing")
    if fit := await examiner.shortlist([leg]):
        return won(fit[0], "only-candidate", "It was the only member.")
    if leg.verified is None:
        return Outcome.failed("The patch could not be verified: the command's workers failed.")
    return Outcome.failed(f"The patch did not pass `{job.verify}`.", ExitCode.VERIFICATION_FAILED)
