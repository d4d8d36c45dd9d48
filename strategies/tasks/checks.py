"""What a task's change must pass. Each `job` here has the task's base as its tree, and its verify command."""

import posixpath
import re

from council.errors import ExitCode
from council.records.tasks import Task
from council.strategy import Context, Evidence, Leg, Patch
from council.tasklist import in_scope
from strategies.evidence.changes import changes
from strategies.evidence.comparison import is_evasive
from strategies.evidence.protection import Protection, scripts_of
from strategies.evidence.wording import listed
from strategies.tasks.fault import Fault, leg_failed, verify_failed
from strategies.tasks.params import TasksParams
from strategies.tasks.rechecking import check_commands

_BEYOND_ANY_PATCH = re.compile(r": [^\s/]+: (?:command )?not found|syntax error|unexpected EOF|^bwrap: ")
_READS_OUTPUT = re.compile(r"(?<!\|)\|\s*(?:grep|diff|cmp)|\$\(")


async def check_base(job: Context, task: Task) -> Fault | None:
    """Before any token is spent on the task."""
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


async def check_evidence(job: Context, task: Task, leg: Leg) -> Fault | None:
    """Of a leg that has been examined."""
    if not leg.patch:  # It takes back all earlier tasks, and an empty patch is never examined.
        return await check_commands(job, f"{leg.id}/verify", task, [task], leg.patch)
    if not (evidence := leg.evidence) or not evidence.result:
        return Fault(ExitCode.AGENTS_FAILED, f"{leg.id} could not be verified: the command's workers failed.")
    if not evidence.result.passed:
        return leg_failed(leg) if leg.failure else verify_failed(job.verify or "", evidence.result)
    if await _pass_counts(job, task, leg, evidence):
        return None
    why = f"It passes verify `{job.verify}`, but weakens the checks. {' '.join(evidence.flags)}"
    return Fault(ExitCode.VERIFICATION_FAILED, why, {"why the pass does not count": why})


async def _pass_counts(job: Context, task: Task, leg: Leg, evidence: Evidence) -> bool:
    """A task may add tests, and rewrite those in its `files`. It may not switch a check off."""
    command = job.verify or ""
    # In `./greet | grep hello`, the script is the work and not the check.
    protection = Protection("" if _READS_OUTPUT.search(command) else command, job.protect)
    checks = [each for each in changes(job.tree, leg.patch) if protection.covers(each.path)]
    unlisted = [
        each for each in checks if not (each.is_new or (task.files and in_scope(each.path, task.files)))
    ]
    is_only_the_work = not checks and not is_evasive(evidence.comparison)
    if evidence.standing == "clean" or is_only_the_work:
        return True
    if evidence.standing == "altered":  # Its own pass is sound, but later tasks rely on these scripts.
        return not any(protection.is_test(each.path) and protection.is_runner(each.path) for each in unlisted)
    if evidence.standing == "own-checks":
        return not any(each.removed or each.is_gone or protection.is_runner(each.path) for each in unlisted)
    [base, *_] = await job.baseline()
    brings_its_check = bool(base.result and base.result.could_not_run) and all(each.is_new for each in checks)
    is_about_a_runner = bool(task.files) and all(map(protection.is_runner, task.files))
    return brings_its_check or is_about_a_runner
