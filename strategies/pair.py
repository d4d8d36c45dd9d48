"""Pair programming: a driver that works, and a navigator that advises."""

from pydantic import Field

from council.records.result import Leg
from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from strategies.common.endings import stopped_by, with_tree
from strategies.common.roster import first_two
from strategies.common.sharing import work_of

ADVISE = (
    "You navigate while another member does this task. Your files are as it has left them so far. "
    "Say briefly what it has got wrong or missed, and what to do next."
)
GO_ON = "Go on with the task. Once it is done, give your final reply in full."


class PairParams(Params):
    steps: int = Field(3, ge=1)
    """How many steps the driver takes between looks by the navigator."""
    rounds: int = Field(10, ge=1, le=100)
    """The most looks. After the last, the driver finishes alone."""


def plan(seats: Seats, params: PairParams) -> Plan:
    return Plan(members=3)


@strategy(PairParams, plan, code="if-repository")
async def pair(job: Context, params: PairParams) -> Outcome:
    """A driver works a few steps at a time; between them a navigator reads its files and advises."""
    driver, navigator = await first_two(job)
    navigator = navigator.read_only()
    work = await job.run("drive-1", driver, pause_after=params.steps)
    look: Leg | None = None
    number, planned = 0, True
    # Even a driver that finishes at once gets one look.
    while not work.failure and (work.paused or not look):
        number += 1
        shown = work_of(work, "the driver's latest words", job.tree)
        look = await job.run(
            f"navigate-{number}", navigator, instruction=ADVISE, shown=shown, tree=work.patch, continuing=look
        )
        if look.failure:
            await job.warn(f"{look.id} failed ({look.failure}), so the driver finished alone.")
            if not work.paused:
                await job.shrink_plan("no-advice", 1)
                planned = False
                break
        # The driver is paused again only if there are children for another look and the stint after it.
        wanted = not look.failure and number < params.rounds
        planned = wanted and await job.extend_plan(f"round-{number + 1}", 2, at_least=2) > 0
        stint = await job.run(
            f"drive-{number + 1}",
            driver,
            instruction=GO_ON,
            shown={} if look.failure else {"the navigator's advice": look.text or ""},
            continuing=work,
            pause_after=params.steps if planned else None,
        )
        if stint.failure and not work.paused:
            await job.warn(
                f"{stint.id} failed ({stint.failure}), so this is the work from before the advice."
            )
            break
        work = stint
    await job.shrink_plan("finished", 2 if planned else 0)
    if work.failure:
        return stopped_by(work)
    reason = f"The driver finished. Looks by the navigator: {number}."
    outcome = Outcome.done(reason, answer=work.text, winner=work.id, decided_by="driver")
    return await with_tree(job, outcome, work.patch)
