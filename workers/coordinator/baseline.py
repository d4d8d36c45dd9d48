"""Trying the set-up and the verify command on the untouched snapshot.

A command that cannot run says so at once, before a token is spent. Members do not wait for one that can.
"""

from council.errors import CouncilError
from council.records.job import JobSpec
from council.records.leg import LegRequest
from council.records.project import CommandResult, Project
from council.records.result import Leg
from council.strategy.baseline import BASE
from council.strategy.context import Journal
from workers.coordinator.missing import died_without_dotenv, missing_files

_COMPILED = (".so", ".dylib", ".pyd", ".node")


class UnfitBase(CouncilError):
    """The base cannot be set up or checked."""

    def __init__(self, fault: str, details: str) -> None:
        super().__init__(f"{fault}, so no model was asked{details}")
        self.found_late = CouncilError(f"{fault}, so the job was stopped. Its work so far is kept{details}")


async def check_base(spec: JobSpec, journal: Journal) -> tuple[Leg, ...]:
    """Refuse a job whose base cannot be set up or checked. Returns each try of the verify command."""
    project = spec.project
    if project is None:
        return ()
    if not (spec.verify or project.setup or project.env or project.allow_local or project.sandbox_required):
        return ()
    request = LegRequest(id=BASE, kind="command", command=spec.verify, tree=spec.start, report=True)
    base = await journal.leg(request)
    if base.failure:
        said = "\n".join(filter(None, [base.error, missing_files(base.error or "", project)]))
        raise UnfitBase("The repository could not be prepared", f". {said}")
    if (result := base.result) is None:
        return ()
    if not (result.passed or base.report) and died_without_dotenv(result.output, spec.task, project):
        raise UnfitBase(
            f"--verify `{spec.verify}` stops at a missing file",
            f":\n{result.tail}\n{missing_files(result.output, project)} "
            "If the task is to do without it, name it in the task.",
        )
    if result.could_not_run:
        raise UnfitBase(
            f"--verify `{spec.verify}` cannot run (exit {result.exit_code})",
            f":\n{result.tail}\nCorrect the command, or install what it needs with --setup.",
        )
    await _remark_on(result, spec, project, journal)
    tries = [base]
    # Otherwise a test that is only flaky would count as fixed by whichever patch is lucky.
    while len(tries) <= spec.verify_retries and tries[-1].report and tries[-1].report.failed:
        again = await journal.leg(request.model_copy(update={"id": f"{BASE}/retry-{len(tries)}"}))
        if not again.report:
            break
        tries.append(again)
    if not result.passed and any(each.result and each.result.passed for each in tries):
        await journal.say("warning", f"`{spec.verify}` is flaky: on the base it failed, then passed.")
    return tuple(tries)


async def _remark_on(result: CommandResult, spec: JobSpec, project: Project, journal: Journal) -> None:
    if result.remembered:
        await journal.say("note", "The base was not run again: it passed in an earlier job.")
    if result.passed:
        await journal.say(
            "warning",
            f"`{spec.verify}` already passes on the base, so passing it does not show that the task is done.",
        )
    else:
        await journal.say("note", f"On the base, `{spec.verify}` {result.summary}:\n{result.tail}")
    if compiled := [path for path in project.dependencies if path.endswith(_COMPILED) and not project.setup]:
        await journal.say(
            "warning",
            f"{compiled[0]} is borrowed from your checkout as it was built. Unless --verify or --setup "
            "rebuilds it, a change to its source is not tested.",
        )
