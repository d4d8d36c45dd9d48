"""What a task's change must pass. Each `job` here has the task's base as its tree, and its verify command."""

import posixpath
import re

from council.errors import ExitCode
from council.records.leg import Commentary
from council.records.tasks import Task
from council.strategy import Context, Leg, Outcome, Patch
from council.tasklist import in_scope
from strategies.evidence.changes import changes
from strategies.evidence.protection import is_test, scripts_of
from strategies.evidence.wording import listed
from strategies.selection.policy import is_unfinished
from strategies.selection.selector import Scope, Selector
from strategies.tasks.fault import Fault, leg_failed, verify_failed
from strategies.tasks.params import TasksParams

_BEYOND_ANY_PATCH = re.compile(r": [^\s/]+: (?:command )?not found|syntax error|unexpected EOF|^bwrap: ")


async def check_base(job: Context, task: Task) -> Fault | None:
    """Try a task's verify command before any token is spent on it."""
    [base, *_] = await job.baseline()
    if (result := base.result) is None:
        return Fault(ExitCode.NEEDS_PERSON, f"Its verify command could not be tried: {base.error}")
    if result.could_not_run and not may_create_its_check(task, result.output):
        return Fault(
            ExitCode.NEEDS_PERSON,
            f"Its verify command, `{task.verify}`, cannot run (exit {result.exit_code}):\n{result.tail}\n"
            "Correct it, install what it needs with --setup, or list in `files` what the task is to create.",
        )
    if result.passed:
        await job.warn(
            f"{task.id}: `{task.verify}` passes before the change, so it shows little of the task."
        )
    return None


def may_create_its_check(task: Task, output: str) -> bool:
    """Whether what the verify command lacks could be one of the task's own files."""

    def is_missing(script: str) -> bool:
        name = re.escape(posixpath.basename(script))
        return bool(re.search(rf"(?:open|file|module) \S*{name}|{name}: (?:No such|Permission)", output))

    missing = filter(is_missing, scripts_of(task.verify or ""))
    return not _BEYOND_ANY_PATCH.search(output) and all(in_scope(path, task.files) for path in missing)


def changed_paths(base: Patch, tree: Patch) -> tuple[str, ...]:
    return tuple(change.path for change in changes(base, tree))


def check_change(job: Context, task: Task, leg: Leg, params: TasksParams) -> Fault | None:
    """What can be told without running anything."""
    paths = changed_paths(job.tree, leg.patch) if leg.patch or not leg.failure else ()
    if not paths:
        return leg_failed(leg) if leg.failure else Fault(ExitCode.AGENTS_FAILED, f"{leg.id} changed nothing.")
    if params.task_file in paths:
        return Fault(ExitCode.NEEDS_PERSON, f"Out of scope: it changed the list itself, {params.task_file}.")
    if not params.allow_extra_files and (extra := [each for each in paths if not in_scope(each, task.files)]):
        return Fault(
            ExitCode.NEEDS_PERSON,
            f"Out of scope: it changed {listed(extra)}. Widen its `files`, or pass --allow-extra-files.",
        )
    return None


def scope_of(job: Context, task: Task, params: TasksParams) -> Scope:
    def objection(leg: Leg) -> str | None:
        fault = check_change(job, task, leg, params)
        return fault.reason if fault else None

    is_confined = bool(task.files) and not params.allow_extra_files
    return Scope(
        task.files,
        not is_confined or any(map(is_test, task.files)) or in_scope("tests/a", task.files),
        objection,
        has_reviewer=params.review,
    )


def why_not(job: Context, leg: Leg, selector: Selector, outcome: Outcome) -> Fault:
    """The fault of an examined leg that did not win."""
    if not (evidence := leg.evidence) or not evidence.result:
        return Fault(ExitCode.AGENTS_FAILED, f"{leg.id} could not be verified: the command's workers failed.")
    if not evidence.result.passed:
        return leg_failed(leg) if leg.failure else verify_failed(job.verify or "", evidence.result)
    if selector.unheard or (outcome.winner and outcome.verified is None and is_unfinished(leg)):
        return Fault(outcome.exit_code, outcome.reason)
    if selector.objections:
        return Fault(outcome.exit_code, outcome.reason, {"why the judge refused it": selector.objections})
    how = (
        "weakens the checks" if evidence.standing == "weakened" or evidence.defuses else "changes the checks"
    )
    why = f"It passes verify `{job.verify}`, but {how}. {' '.join(evidence.flags)}"
    return Fault(ExitCode.VERIFICATION_FAILED, why, {"why the pass does not count": Commentary(why)})
