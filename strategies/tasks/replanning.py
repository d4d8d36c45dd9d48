"""Asking for smaller steps towards a blocked task."""

from council.records.tasks import Task
from council.strategy import Member
from strategies.plan import draft_tasks
from strategies.tasks.work import Work

MOST_PLANS = 3


class NoPlan(Exception):
    """The planner failed, so asking it again would not help."""


async def ask_for_steps(work: Work, key: str, planner: Member, shown: dict[str, str]) -> list[Task] | str:
    """The steps, or why the reply breaks the rules of a task list."""
    if not await work.job.extend_plan(key, 1):
        raise NoPlan("no child is left for a planner")
    instruction = (
        "The try shown above failed, and is not in your files. "
        f"Plan another way to the task, in a few steps after which `{work.task.verify}` will pass."
    )
    drafted = await draft_tasks(work.job, key, planner, instruction=instruction, shown=work.account() | shown)
    if drafted.leg.failure:
        raise NoPlan(*drafted.faults)
    if drafted.faults:
        return " ".join(drafted.faults)
    # A planner does not choose how much is spent.
    fixed = {"strategy": "solo", "difficulty": work.task.difficulty}
    return [step.model_copy(update=fixed) for step in drafted.tasks]
