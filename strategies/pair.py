from pydantic import Field

from council.records.result import Leg
from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from strategies.common.endings import stopped_by, with_tree
from strategies.common.roster import need
from strategies.common.sharing import clipped, work_of

ADVISE = (
    "You navigate while another member does this task. Your files are as it has left them so far. "
    "Say briefly what it has got wrong or missed, and what to do next."
)
GO_ON = "Go on with the task."


class PairParams(Params):
    steps: int = Field(3, ge=1)
    """How many steps the driver takes between looks by the navigator."""
    rounds: int = Field(10, ge=1, le=100)
    """The most looks. After the last, the driver finishes alone."""


def plan(seats: Seats, params: PairParams) -> Plan:
    need(seats, 1, "a driver and a navigator", most=2)
    return Plan(members=3)


@strategy(PairParams, plan, code="if-repository")
async def pair(job: Context, params: PairParams) -> Outcome:
    """A driver works a few steps at a time; between them a navigator reads its files and advises."""
    driver, navigator = job.members[0], job.members[-1].read_only()
    work = await job.run("drive-1", driver, pause_after=params.steps)
    look: Leg | None = None
    number = 0
    while work.paused:
        number += 1
        shown = work_of(work, "the driver's latest words", job.tree)
        look = await job.run(
            f"navigate-{number}", navigator, instruction=ADVISE, shown=shown, tree=work.patch, continuing=look
        )
        if look.failure:
            await job.warn(f"{look.id} failed ({look.failure}), so the driver finished alone.")
        # The driver is paused again only if there are children for another look and the stint after it.
        again = (
            not look.failure
            and number < params.rounds
            and await job.extend_plan(f"round-{number + 1}", 2, at_least=2)
        )
        advice = {} if look.failure else {"the navigator's advice": clipped(look.text or "")}
        pause_after = params.steps if again else None
        work = await job.run(
            f"drive-{number + 1}",
            driver,
            instruction=GO_ON,
            shown=advice,
            continuing=work,
            pause_after=pause_after,
        )
    if work.failure:
        return stopped_by(work)
    reason = f"The driver finished. Looks by the navigator: {number}."
    return await with_tree(
        job, Outcome.done(reason, answer=work.text, winner=work.id, decided_by="driver"), work.patch
    )
