"""Asking for smaller steps towards a blocked task."""

from council.errors import CouncilError
from council.records.tasks import Task
from council.strategy import Member
from council.tasklist import parse, problems
from strategies.tasks.work import Work

MOST_PLANS = 3

_INSTRUCTION = """\
Do not do the task. The try shown above failed, and is not in your files. Plan another way to it, in a few
steps after which `{verify}` will pass. Each step needs a command that fails until the step is done.
Reply with the list alone, in this form:

- [ ] What to do
  files: the/paths, it/may/change
  verify: a shell command"""


class NoPlan(Exception):
    """The planner failed, so asking it again would not help."""


async def ask_for_steps(work: Work, key: str, planner: Member, shown: dict[str, str]) -> list[Task] | str:
    """The steps, or why the reply breaks the rules of a task list."""
    if not await work.job.extend_plan(key, 1):
        raise NoPlan("no child is left for a planner")
    instruction = _INSTRUCTION.format(verify=work.task.verify)
    leg = await work.job.run(key, planner.read_only(), instruction=instruction, shown=work.account() | shown)
    if leg.failure:
        raise NoPlan(f"{leg.id} failed ({leg.failure}): {leg.error}")
    try:
        steps = parse(_unfenced(leg.text or ""), leg.id)
    except CouncilError as error:
        return str(error)
    # A planner neither declares work done nor chooses how much is spent on it.
    fixed = {"done": False, "strategy": "solo", "difficulty": work.task.difficulty}
    steps = [step.model_copy(update=fixed) for step in steps]
    if faults := problems(steps):
        return " ".join(f"{step}: {fault}" for step, fault in faults.items())
    return steps or "It holds no tasks."


def _unfenced(text: str) -> str:
    """A list that is all in a code fence would be read as an example."""
    return "\n".join(line for line in text.splitlines() if not line.startswith("```"))
