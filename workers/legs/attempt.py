"""What an attempt does, by the kind of its leg."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial

from council.config.providers import secret_values
from council.config.schema import servers_of
from council.records.failure import Failure
from council.records.job import JobSpec
from council.records.leg import Ending
from council.records.models import ModelName
from council.records.project import Overlay, Patch
from council.records.roster import ModelFacts
from council.records.transcript import Step
from council.routing.tiers import step_cap
from council.store.stored_leg import StoredLeg
from council.strategy.context import seeded
from council.text import some
from workers import clock
from workers.active_lease import ActiveLease
from workers.agent.assignment import Assignment
from workers.agent.attachments import Attached
from workers.agent.briefing import Briefing
from workers.agent.tool import Tool
from workers.agent.tools.mcp_servers import mcp_tools
from workers.errors import AttemptFailed
from workers.harnesses.judge import OutsideJudge
from workers.harnesses.launching import AgentLauncher
from workers.harnesses.member import OutsideAgent
from workers.legs.arbitration import arbitrate
from workers.legs.command import CommandLeg
from workers.legs.experiments import Experiments
from workers.legs.late_base import LateBase
from workers.legs.member import prompt_for, work
from workers.legs.meter import RedisMeter
from workers.legs.recovery import recover
from workers.legs.resuming import resumed
from workers.legs.transcript import Recorder
from workers.models.interface import Model
from workers.models.pricing import quoter_for
from workers.services import Services
from workers.time_limit import time_limit
from workers.workspace.workspaces import OpenWorkspace, SetupFailed
from workers.workspace.worktree import NO_PROJECT

# A tree that is only read needs nothing installed; nor is a judge shown copied secrets.
_HIDDEN_FROM_JUDGES = {"setup": None, "copies": (), "history": None, "allow_local": ()}


class AttemptRunner:
    """Opens what one attempt needs, such as its model and its worktree, and runs it."""

    def __init__(
        self,
        services: Services,
        active: ActiveLease,
        spec: JobSpec,
        leg: StoredLeg,
        resources: AsyncExitStack,
    ) -> None:
        self._services, self._active, self._spec, self._leg = services, active, spec, leg
        self._request = leg.request
        self._resources = resources
        self._worked_in: OpenWorkspace | None = None
        self.meter: RedisMeter | None = None
        self.objections: list[str] = []
        """An arbiter's, which are kept if it fails."""

    async def run(self) -> Ending:
        if merging := self._request.merging:
            tree = await self._open_to_read(self._request.tree)
            return Ending(merged=await tree.merge(merging))
        if self._request.kind == "command":
            return await self._run_command()
        services = self._services
        read = partial(services.store.legs.transcript, self._spec.id, self._request.id, self._leg.attempt)
        steps = await services.call_store(read) if self._leg.has_steps else []
        inherited = (
            await services.call_store(
                services.store.legs.inherited, self._spec.id, self._request, self._leg.model
            )
            if self._request.continues
            else []
        )
        assert self._request.member
        member = self._request.member
        attached = await self._attached()
        model = await self._open_model(attached) if member.metered else None
        workspace = await self._open_members_workspace() if self._request.kind == "member" else None
        # An outside agent cannot be denied its tools, so a reader's changes are dropped instead.
        self._worked_in = workspace if member.writes or not member.harness else None
        extra_tools = await self._open_servers(model) if model else []
        briefing = await self._briefing(workspace)
        steps, carried = await self._carried_over(steps, model)
        if self.meter:
            self.meter.has_paid_work = any(step.role == "assistant" for step in (*inherited, *steps))
        recorder = Recorder(
            services, self._active, self._leg, steps, self.meter, deltas=self._spec.has_shortcuts
        )
        seconds, too_long = await time_limit(services, self._spec, self._leg)
        if seconds <= 0:
            raise AttemptFailed(Failure.TIMEOUT, too_long)
        cap = step_cap(member, self._spec.limits)
        # A leg that continues a conversation has been shown them.
        shown = Attached() if any(step.role == "user" for step in inherited) else attached
        assignment = Assignment(
            member=member,
            prompt=shown.before(prompt_for(self._request, self._spec.task)),
            media=tuple(shown.media),
            task=self._request.task or self._spec.task,
            max_steps=cap.steps,
            extension=cap.extension,
            inherited=len(inherited),
            carried=carried,
            deadline=clock.now() + seconds,
            seed=seeded(self._spec.seed, f"{self._request.id}/sampling").getrandbits(30),
            extra_tools=extra_tools,
            briefing=briefing,
        )
        try:
            async with asyncio.timeout(seconds):
                conversation = recorder.conversation(inherited=inherited)
                launcher = AgentLauncher(member, self._leg.model, model, services.settings, self._facts().api)
                if member.harness and workspace:
                    return await OutsideAgent(
                        self._request, assignment, launcher, conversation, workspace
                    ).work()
                judge = OutsideJudge(launcher, self._judges_workspace) if member.harness else model
                assert judge
                if self._request.kind == "arbiter":
                    verdict = await arbitrate(
                        self._spec,
                        self._leg,
                        assignment,
                        judge,
                        recorder,
                        self._open_to_read,
                        self.objections,
                        self._experiments(),
                        self._warn,
                        attached,
                    )
                    return Ending(verdict=verdict, text=verdict.reason)
                assert model
                ending = await work(self._request, assignment, model, conversation, workspace)
        except TimeoutError:
            raise AttemptFailed(Failure.TIMEOUT, too_long) from None
        if ending.cut_short:
            await self._warn(
                f"{self._request.id} was told to wrap up, as it was almost out of {ending.cut_short}."
            )
        return ending

    async def patch(self) -> Patch | None:
        """The member's work as it stands, however the attempt ended."""
        if self._worked_in is None:
            return None
        patch = await self._worked_in.patch()
        if (patch or self._request.offers == "patch") and (left_out := await self._worked_in.left_out()):
            await self._warn(f"The patch of {self._request.id} leaves out ignored files: {some(left_out)}.")
        return patch

    async def _run_command(self) -> Ending:
        services, request = self._services, self._request
        if not (project := self._spec.base_project if request.on_base else self._spec.project):
            return Ending()
        if request.places:
            found = await services.through_outages(
                lambda: services.workspaces.excerpts(project, request.places)
            )
            return Ending(excerpts=tuple(found))
        return await CommandLeg(services, self._active.lease, self._spec, request, self._workspace).run()

    async def _attached(self) -> Attached:
        if not (attachments := self._spec.attachments):
            return Attached()
        services = self._services
        secrets = secret_values(services.settings, os.environ)
        return await services.call_store(Attached.load, attachments, services.store.blobs, secrets)

    async def _briefing(self, workspace: OpenWorkspace | None) -> Briefing:
        services, project = self._services, self._spec.base_project
        if project is None:
            return Briefing()
        conventions = await services.through_outages(lambda: services.workspaces.conventions(project))
        for path in conventions.unreadable:
            await self._warn(f"{path} is not UTF-8 text, so no model is shown it. Save it as UTF-8.")
        offline = bool(workspace and workspace.shell.offline)
        if not (pending := self._request.base_pending):
            return Briefing(conventions, self._request.base_failure, offline)
        base = LateBase(services, self._spec.id, pending)
        return Briefing(conventions, await base.failure(), offline, base.failure)

    def _experiments(self) -> Experiments | None:
        """The judge's way to run code, if it may. With no sandbox, only in a job that runs it anyway."""
        request, services = self._request, self._services
        has_code = self._spec.change or any(each.patch for each in request.candidates)
        runs_anyway = self._spec.verify or self._spec.change
        if not (request.runs_code and has_code) or (services.workspaces.unsandboxed and not runs_anyway):
            return None
        commands = CommandLeg(services, self._active.lease, self._spec, request, self._workspace)
        return Experiments(commands, self._active, self._leg)

    async def _open_to_read(self, tree: Patch) -> OpenWorkspace:
        assert self._spec.project
        project = self._spec.project.model_copy(update=_HIDDEN_FROM_JUDGES)
        return await self._services.through_outages(
            lambda: self._resources.enter_async_context(self._services.workspaces.open(project, tree, 0))
        )

    def _facts(self) -> ModelFacts:
        name = ModelName.parse(self._leg.model).plain
        # What the worker's own config says of a model goes before what the job's submitter said.
        sources = (self._spec.models.get(name), self._services.settings.models.get(name))
        return ModelFacts(
            **{key: value for source in sources for key, value in source or () if value is not None}
        )

    async def _open_model(self, attached: Attached) -> Model:
        name, facts = ModelName.parse(self._leg.model).plain, self._facts()
        by_harness = bool(self._request.member and self._request.member.harness)
        quoter = await quoter_for(self._leg.model, self._spec, self._services.settings)
        self.meter = RedisMeter(
            self._services, self._active.lease, name, facts.max_requests, quoter, self._can_recover
        )
        model = await self._services.models.open(
            self._leg.model, facts, self.meter, by_harness=by_harness, media=attached.media
        )
        if model.effort:
            describe = self._services.store.legs.describe
            await self._services.call_store(describe, self._active.lease, "effort", model.effort)
        return model

    async def _can_recover(self, first_request: int | None) -> bool:
        lease = self._active.lease
        return await recover(self._services, lease, self._spec, self._leg, None, None, first_request) is None

    async def _carried_over(self, stored: list[Step], model: Model | None) -> tuple[list[Step], int]:
        """The transcript as this attempt can go on with it, and how many of its steps were carried over."""
        leg, services = self._leg, self._services
        if leg.written_by is None:
            return stored, leg.carried
        room = await self.meter.uncounted_bytes() if self.meter else None
        steps = await asyncio.to_thread(resumed, stored, leg, model, room)
        await services.call_store(services.store.legs.rewrite, self._active.lease, leg.attempt, steps)
        return steps, len(steps)

    async def _open_servers(self, model: Model) -> list[Tool]:
        services, member = self._services, self._request.member
        if self._request.kind != "member" or not member or not member.mcp:
            return []
        if model.whole_file:
            await self._warn(f"{self._request.id} has no MCP tools: its model cannot call tools.")
            return []
        configured = services.settings.mcp
        names = servers_of(member, configured, f"worker {services.id}'s")
        return await mcp_tools({name: configured[name] for name in names}, self._resources, services.mask)

    async def _open_members_workspace(self) -> OpenWorkspace | None:
        if self._spec.project is None and not (self._request.member and self._request.member.harness):
            return None
        enter, tree, overlays = self._resources.enter_async_context, self._leg.patch, self._request.overlays
        try:
            return await enter(self._workspace(tree, overlays))
        except SetupFailed:
            if tree == self._request.tree:
                raise
        # It was interrupted halfway through a change, which it may yet finish.
        await self._warn(f"{self._request.id} resumed without --setup, which failed on its work so far.")
        return await enter(self._workspace(tree, overlays, without={"setup": None}))

    def _judges_workspace(self) -> AbstractAsyncContextManager[OpenWorkspace]:
        """The base alone. A candidate or a change could hold instructions or hooks that the agent obeys."""
        return self._workspace(Patch(), (), on_base=True, without=_HIDDEN_FROM_JUDGES)

    @asynccontextmanager
    async def _workspace(
        self,
        tree: Patch,
        overlays: Sequence[Overlay],
        on_base: bool = False,
        *,
        without: Mapping[str, object] = {},
    ) -> AsyncIterator[OpenWorkspace]:
        services, own = self._services, self._spec.base_project if on_base else self._spec.project
        project = (own or NO_PROJECT).model_copy(update=without)
        if self._request.kind == "arbiter":  # A judge is never shown copied secrets.
            project = project.model_copy(update={"copies": ()})
        seconds, committed = self._spec.limits.verify_minutes * 60, self._request.kind != "member"
        opening = partial(services.workspaces.open, project, tree, seconds, overlays, committed=committed)
        async with AsyncExitStack() as stack:
            workspace = await services.through_outages(lambda: stack.enter_async_context(opening()))
            if why := services.workspaces.unsandboxed:
                await self._warn(f"Commands are not sandboxed: {why}")
            yield workspace

    async def _warn(self, text: str) -> None:
        await self._services.call_store(self._services.store.jobs.say, self._active.lease, "warning", text)
