"""Trying the set-up and the verify command on the untouched snapshot, before a token is spent."""

from council.errors import CouncilError
from council.records.job import JobSpec
from council.records.leg import LegRequest
from council.records.result import Leg
from council.strategy.context import BASE, Journal
from workers.coordinator.missing import died_without_dotenv, missing_files

_COMPILED = (".so", ".dylib", ".pyd", ".node")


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
        raise CouncilError(f"The repository could not be prepared, so no model was asked. {said}")
    if (result := base.result) is None:
        return ()
    if not (result.passed or base.report) and died_without_dotenv(result.output, spec.task, project):
        raise CouncilError(
            f"--verify `{spec.verify}` stops at a missing file, so no model was asked:\n{result.tail}\n"
            f"{missing_files(result.output, project)} If the task is to do without it, name it in the task."
        )
    if result.could_not_run:
        raise CouncilError(
            f"--verify `{spec.verify}` cannot run (exit {result.exit_code}), so no model was asked:\n"
            f"{result.tail}\nCorrect the command, or install what it needs with --setup."
        )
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
