"""A command leg: one command on a fresh tree, and what it reports of single tests."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from council.records.job import JobSpec
from council.records.leg import Ending, LegRequest
from council.records.project import CommandResult, Overlay, Patch
from council.store.leases import Lease
from council.strategy.baseline import BASE
from workers.legs.machine_trouble import check_disk, undisturbed
from workers.services import Services
from workers.shell.network.clashes import ClashWatch
from workers.workspace.junit import read_reports, xml_files
from workers.workspace.narrowing import Verifier, without_coverage
from workers.workspace.printed import read_printed
from workers.workspace.workspaces import OpenWorkspace, SetupFailed

UNDER_WAY_SECONDS = 2
"""A command that is missing or broken has ended by then."""

_PYTEST_REPORT = "council-junit.xml"
_ASK_PYTEST = f"""export PYTEST_ADDOPTS="${{PYTEST_ADDOPTS-}} '--junitxml=$TMPDIR/{_PYTEST_REPORT}'"; """
_PYTEST_REFUSED = "unrecognized arguments: --junitxml="
_PYTEST_MENTION = re.compile(rf"^-* ?generated xml file: .*{re.escape(_PYTEST_REPORT)}.*\n?", re.MULTILINE)


Opener = Callable[[Patch, Sequence[Overlay], bool], AbstractAsyncContextManager[OpenWorkspace]]
"""Takes a tree, its overlays, and whether it is on a review's base."""


@dataclass(frozen=True)
class CommandLeg:
    """Runs a command leg. Trouble with the machine raises `AttemptFailed`, and is never its result."""

    services: Services
    lease: Lease
    spec: JobSpec
    request: LegRequest
    open_workspace: Opener

    async def run(self) -> Ending:
        watch = ClashWatch()
        while True:
            watch.run_again = False
            ending = await undisturbed(lambda: self._run_once(watch))
            if not watch.run_again:
                return ending

    async def _run_once(self, watch: ClashWatch) -> Ending:
        request = self.request
        try:
            async with self.open_workspace(request.tree, request.overlays, request.on_base) as workspace:
                if request.command is None:
                    return Ending()
                template = self.spec.verify_files if request.command == self.spec.verify else None
                verifier = Verifier(request.command, template, workspace.path, workspace.shell_path)
                if request.id.endswith(BASE) and self.spec.has_shortcuts:
                    return await self._run_base(workspace, verifier, watch)
                if request.only:
                    return await self._run_narrowed(workspace, verifier, watch)
                return await self._run(workspace, request.command, watch)
        except SetupFailed as failed:
            if not (request.tree or request.overlays):
                raise
            # The patch is at fault only if the set-up still works without it, network and disk included.
            async with self.open_workspace(Patch(), (), request.on_base) as workspace:
                await check_disk(failed.result, workspace)
            return Ending(result=failed.result.model_copy(update={"output": str(failed)}))

    async def _run_narrowed(self, workspace: OpenWorkspace, verifier: Verifier, watch: ClashWatch) -> Ending:
        command = await asyncio.to_thread(verifier.narrowed, self.request.only)
        ending = await self._run(workspace, command, watch)
        assert ending.result
        again = without_coverage(command, ending.result)
        return await self._run(workspace, again, watch) if again else ending

    async def _run_base(self, workspace: OpenWorkspace, verifier: Verifier, watch: ClashWatch) -> Ending:
        passes = self.services.workspaces.passes
        key = passes.key(self.spec, self.request, await workspace.shell.environment())
        if remembered := await asyncio.to_thread(passes.get, key):
            return remembered
        workspace.shell.started.clear()
        announcing = asyncio.create_task(self._announce(workspace.shell.started))
        try:
            ending = await self._run(workspace, verifier.command, watch)
        finally:
            announcing.cancel()
        assert ending.result
        narrowing = await asyncio.to_thread(verifier.narrowing, ending.result, ending.report)
        ending = ending.model_copy(update={"narrowing": narrowing})
        if not watch.run_again:
            await asyncio.to_thread(passes.keep, key, ending)
        if not self.request.tree:
            await workspace.shell.keep_builds()
        return ending

    async def _announce(self, started: asyncio.Event) -> None:
        await started.wait()
        await asyncio.sleep(UNDER_WAY_SECONDS)
        await self.services.call_store(self.services.store.legs.describe, self.lease, "under_way", "1")

    async def _run(self, workspace: OpenWorkspace, command: str, watch: ClashWatch) -> Ending:
        seconds = self.spec.limits.verify_minutes * 60
        if self.request.report:
            ending = await _run_with_report(workspace, command, seconds, watch)
        else:
            ending = Ending(result=_tidied(await workspace.run(command, seconds, watch), workspace))
        assert ending.result
        await check_disk(ending.result, workspace)
        return ending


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
