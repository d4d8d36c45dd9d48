"""A read-only planner drafts a task file, which is held to the same rules as one that a person wrote."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from textwrap import dedent

from council.errors import CouncilError
from council.records.leg import Commentary
from council.records.tasks import Task
from council.strategy import Context, Leg, Member, Outcome, Params, Patch, Plan, Seats, strategy
from council.tasklist import parse, problems
from strategies.common.endings import stopped_by, why_failed

FORMAT = """\
Do not do the work. Look at the repository, then reply with a task file in Markdown and nothing else:

- [ ] A short title that no other task has
  files: src/changed.py, tests/test_changed.py
  verify: one shell command
  needs: the titles of the tasks that must be done first
  difficulty: easy, moderate or difficult
  What to do, for someone who sees only this task and the repository.

Keep the tasks few and small, in the order in which to do them, with every box empty.
`verify` is required. It runs at the top of the repository without network, must fail until the task is done,
and must pass afterwards. `files` lists every path or glob that the task may change.
Leave out `needs` where there are none."""

_FENCED = re.compile(
    r"^[ \t]*+(?:`{3,}+|~{3,}+)[\w ]*+\r?\n(.*)^[ \t]*+(?:```|~~~)", re.MULTILINE | re.DOTALL
)


@dataclass(frozen=True)
class Drafted:
    """A planner's reply as a task list, with whatever is wrong with it."""

    leg: Leg
    """The planner's last. It may have failed."""
    text: str = ""
    tasks: list[Task] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Empty only if the draft is fit to run."""


async def draft_tasks(
    job: Context,
    key: str,
    planner: Member,
    *,
    instruction: str = "",
    shown: Mapping[str, str] | None = None,
    tree: Patch | None = None,
) -> Drafted:
    """Break the job's task into tasks, with one chance to correct them.

    The caller plans for the first leg. The second is asked for here.
    """
    planner, asked = planner.read_only(), f"{instruction}\n\n{FORMAT}".strip()
    first = _checked(await job.run(key, planner, instruction=asked, shown=shown, tree=tree))
    if not first.faults or first.leg.failure or not await job.extend_plan(f"{key}/correction", 1):
        return first
    await job.note("The plan cannot run as it is, so it goes back to the planner.")
    corrected = await job.run(
        f"{key}/corrected",
        planner,
        instruction="That task file cannot run. Reply with the whole of it again, corrected.",
        shown={"What is wrong with it": Commentary("\n".join(first.faults))},
        continuing=first.leg,
    )
    return _checked(corrected)


def _checked(leg: Leg) -> Drafted:
    if leg.failure:
        return Drafted(leg, faults=[why_failed(leg)])
    text = leg.text or ""
    try:
        tasks = parse(text, "the plan")
        if not tasks and (fenced := _FENCED.search(text)):
            tasks = parse(text := fenced[1], "the plan")
    except CouncilError as error:
        return Drafted(leg, text, faults=[str(error)])
    found = problems(tasks) | {task.id: "Its box is ticked already." for task in tasks if task.done}
    faults = [f"{task.title}: {found[task.id]}" for task in tasks if task.id in found]
    text = dedent(text).rstrip() + "\n"
    return Drafted(leg, text, tasks, faults if tasks else ["It has no tasks. Each begins with `- [ ]`."])


def one_planner(seats: Seats, params: Params) -> Plan:
    if len(seats.members) != 1:
        raise CouncilError(f"plan takes one member, and this job has {len(seats.members)}. Give one model.")
    return Plan(members=1)


@strategy(Params, one_planner)
async def plan(job: Context, params: Params) -> Outcome:
    """A read-only planner drafts a task file for `council tasks`."""
    drafted = await draft_tasks(job, "planner", job.members[0])
    if drafted.leg.failure:
        return stopped_by(drafted.leg)
    if drafted.faults:
        kept = f"`council show --leg {drafted.leg.id}` prints the draft."
        return Outcome.undecided("\n".join(["The plan cannot run:", *drafted.faults, kept]))
    reason = f"Tasks drafted: {len(drafted.tasks)}. Read their `verify` commands: none has been run."
    return Outcome.done(reason, answer=drafted.text)
