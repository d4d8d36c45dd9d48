"""Trying the set-up and the verify command on the untouched snapshot, before a token is spent."""

from council.errors import CouncilError
from council.records.job import JobSpec
from council.records.leg import LegRequest
from council.strategy.context import Journal

BASE = "base/verify"


async def check_base(spec: JobSpec, journal: Journal) -> None:
    project = spec.project
    if project is None or not (spec.verify or project.setup or project.env or project.sandbox_required):
        return
    base = await journal.leg(LegRequest(id=BASE, kind="command", command=spec.verify, tree=spec.start))
    if base.failure:
        raise CouncilError(f"The repository could not be prepared, so no model was asked. {base.error}")
    if (result := base.result) is None:
        return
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
