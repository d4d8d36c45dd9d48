"""A command leg: one command on a fresh tree, and what it reports of single tests."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager

from council.records.leg import Ending, LegRequest
from council.records.project import CommandResult, Overlay, Patch
from workers.legs.machine_trouble import check_disk, undisturbed
from workers.shell.network.clashes import ClashWatch
from workers.workspace.junit import read_reports, xml_files
from workers.workspace.printed import read_printed
from workers.workspace.workspaces import OpenWorkspace, SetupFailed

_PYTEST_REPORT = "council-junit.xml"
_ASK_PYTEST = f"""export PYTEST_ADDOPTS="${{PYTEST_ADDOPTS-}} '--junitxml=$TMPDIR/{_PYTEST_REPORT}'"; """
_PYTEST_REFUSED = "unrecognized arguments: --junitxml="
_PYTEST_MENTION = re.compile(rf"^-* ?generated xml file: .*{re.escape(_PYTEST_REPORT)}.*\n?", re.MULTILINE)


Opener = Callable[[Patch, Sequence[Overlay]], AbstractAsyncContextManager[OpenWorkspace]]


async def run_command(request: LegRequest, open_workspace: Opener, seconds: float) -> Ending:
    """Trouble with the machine raises `AttemptFailed`, and is never the command's result."""
    watch = ClashWatch()
    while True:
        watch.run_again = False
        ending = await undisturbed(lambda: _run_once(request, open_workspace, seconds, watch))
        if not watch.run_again:
            return ending


async def _run_once(request: LegRequest, open_workspace: Opener, seconds: float, watch: ClashWatch) -> Ending:
    try:
        async with open_workspace(request.tree, request.overlays) as workspace:
            if request.command is None:
                return Ending()
            if request.report:
                ending = await _run_with_report(workspace, request.command, seconds, watch)
            else:
                result = await workspace.run(request.command, seconds, watch)
                ending = Ending(result=_tidied(result, workspace))
            assert ending.result
            await check_disk(ending.result, workspace)
            return ending
    except SetupFailed as failed:
        if not (request.tree or request.overlays):
            raise
        # The patch is at fault only if the set-up still works without it, network and disk included.
        async with open_workspace(Patch(), ()) as workspace:
            await check_disk(failed.result, workspace)
        return Ending(result=failed.result.model_copy(update={"output": str(failed)}))


async def _run_with_report(
    workspace: OpenWorkspace, command: str, seconds: float, watch: ClashWatch
) -> Ending:
    before = await asyncio.to_thread(xml_files, workspace.path)
    result = await workspace.run(_ASK_PYTEST + command, seconds, watch)
    if not result.passed and _PYTEST_REFUSED in result.output:  # The project turns that plugin off.
        result = await workspace.run(command, seconds, watch)
    written = await asyncio.to_thread(xml_files, workspace.path) - before
    paths = sorted([*workspace.tmp.glob("*.xml"), *(path for path, _ in written)])
    result = _tidied(result, workspace)
    report = await asyncio.to_thread(read_reports, paths, workspace.without_path)
    return Ending(result=result, report=report or await asyncio.to_thread(read_printed, result.output))


def _tidied(result: CommandResult, workspace: OpenWorkspace) -> CommandResult:
    output = workspace.without_path(_PYTEST_MENTION.sub("", result.output))
    return result.model_copy(update={"output": output})
