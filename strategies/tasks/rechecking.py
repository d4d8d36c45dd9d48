"""A later task can break an earlier one, so finished tasks' commands are run again.

Running them all on every tree would cost N squared. Each change gets the few that it most likely breaks,
while its author can still mend it, and the last tree gets them all.
"""

from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass

from council.errors import ExitCode
from council.records.tasks import Task
from council.strategy import Context, Leg, Patch
from council.tasklist import in_scope
from strategies.evidence.protection import scripts_of
from strategies.evidence.runs import NotRun, verify
from strategies.tasks.fault import Fault, verify_failed

MOST_SUSPECTS = 3


@dataclass(frozen=True)
class Landed:
    """A finished task, with the tree that it left."""

    task: Task
    leg: Leg | None
    tree: Patch
    files: tuple[str, ...]
    passed: Collection[str]
    """The commands that were seen to pass on `tree`."""


def suspects(task: Task, files: Collection[str], earlier: Sequence[Landed]) -> list[Task]:
    """The finished tasks that a change most likely breaks, one for each command.

    First come those that it needs or shares a file with, then the latest.
    """
    related = [each for each in earlier if each.task.id in task.needs or set(files) & set(each.files)]
    by_command: dict[str | None, Task] = {task.verify: task}
    for other in (*reversed(related), *reversed(earlier)):
        by_command.setdefault(other.task.verify, other.task)
    return list(by_command.values())[1 : 1 + MOST_SUSPECTS]


def doubts(task: Task, files: Collection[str], earlier: Sequence[Landed]) -> list[str]:
    """Say which finished tasks' scripts a change touches.

    Only warnings, since a script that a command runs may be the program and not its check.
    """
    owners = {script: each.task for each in earlier for script in scripts_of(each.task.verify or "")}
    return [
        f"It changed {path}, which the verify command of {owners[path].title!r} runs. Read that change."
        for path in files
        if path in owners and not (task.files and in_scope(path, task.files))
    ]


async def check_commands(
    job: Context, key: str, task: Task, owners: Sequence[Task], tree: Patch, where: str = ""
) -> Fault | None:
    """Run each owner's command on a tree that `task` has made, until one fails."""
    by_command: dict[str, Task] = {}
    for owner in owners:
        by_command.setdefault(owner.verify or "", owner)
    for number, (command, owner) in enumerate(by_command.items(), 1):
        try:
            run = await verify(job.within(key, verify=command), str(number), tree)
        except NotRun as error:
            return Fault(ExitCode.AGENTS_FAILED, f"verify `{command}` could not be run: {error}")
        if not run.passed:
            whose = "" if owner == task else f", so this breaks the finished task {owner.title!r}"
            return verify_failed(command, run.result, where + whose)
    return None


async def breaks(job: Context, landed: Sequence[Landed]) -> AsyncIterator[tuple[Task, Fault]]:
    """The finished tasks whose commands fail on the last tree. Raises `NotRun`."""
    latest = {each.task.verify or "": step for step, each in enumerate(landed)}
    for command, step in latest.items():
        if command in landed[-1].passed:
            continue
        within = job.within(f"{landed[step].task.id}/recheck", verify=command)
        if (run := await verify(within, "last", landed[-1].tree)).passed:
            continue
        culprit = await _first_to_fail(within, landed, good=step)
        fault = verify_failed(command, run.result, f" since task {culprit.title!r}")
        for each in landed:
            if each.task.verify == command:
                yield each.task, fault


async def _first_to_fail(job: Context, landed: Sequence[Landed], good: int) -> Task:
    bad = len(landed) - 1
    while bad - good > 1:
        middle = (good + bad) // 2
        run = await verify(job, f"after-{middle + 1}", landed[middle].tree)
        good, bad = (middle, bad) if run.passed else (good, middle)
    return landed[bad].task
