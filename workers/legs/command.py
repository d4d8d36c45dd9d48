"""A command leg: one command on a fresh tree, and what it reports of single tests."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from council.records.leg import Ending, LegRequest
from council.records.project import CommandResult, Patch
from workers.workspace.junit import read_reports, xml_files
from workers.workspace.workspaces import OpenWorkspace, SetupFailed

_PYTEST_REPORT = "council-junit.xml"
_ASK_PYTEST = f"""export PYTEST_ADDOPTS="${{PYTEST_ADDOPTS-}} '--junitxml=$TMPDIR/{_PYTEST_REPORT}'"; """
_PYTEST_REFUSED = "unrecognized arguments: --junitxml="
_PYTEST_MENTION = re.compile(rf"^-* ?generated xml file: .*{re.escape(_PYTEST_REPORT)}.*\n?", re.MULTILINE)


async def run_command(
    request: LegRequest, open_workspace: Callable[[Patch], Awaitable[OpenWorkspace | None]], seconds: float
) -> Ending:
    try:
        workspace = await open_workspace(request.tree)
    except SetupFailed as failed:
        if not (request.tree or request.overlays):
            raise
        # The same set-up worked on the base, so the patch is at fault.
        return Ending(result=failed.result.model_copy(update={"output": str(failed)}))
    if workspace is None or request.command is None:
        return Ending()
    if request.report:
        return await _run_with_report(workspace, request.command, seconds)
    return Ending(result=_tidied(await workspace.run(request.command, seconds), workspace))


async def _run_with_report(workspace: OpenWorkspace, command: str, seconds: float) -> Ending:
    before = await asyncio.to_thread(xml_files, workspace.path)
    result = await workspace.run(_ASK_PYTEST + command, seconds)
    if not result.passed and _PYTEST_REFUSED in result.output:  # The project turns that plugin off.
        result = await workspace.run(command, seconds)
    written = await asyncio.to_thread(xml_files, workspace.path) - before
    paths = sorted([*workspace.tmp.glob("*.xml"), *(path for path, _ in written)])
    return Ending(
        result=_tidied(result, workspace),
        report=await asyncio.to_thread(read_reports, paths, workspace.without_path),
    )


def _tidied(result: CommandResult, workspace: OpenWorkspace) -> CommandResult:
    output = workspace.without_path(_PYTEST_MENTION.sub("", result.output))
    return result.model_copy(update={"output": output})
