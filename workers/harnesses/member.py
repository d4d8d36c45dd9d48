"""A member's attempt when an outside agent does the work."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from council.config.harnesses import HarnessPreset
from council.config.providers import connection
from council.config.schema import Settings
from council.records.failure import Failure
from council.records.leg import Ending, LegRequest
from council.records.models import ModelName
from council.records.project import CommandResult
from council.records.roster import OpenAiApi
from council.records.transcript import Step
from council.routing.harnesses import check_pairing, find_harness, harness_for
from workers import clock
from workers.agent import contract
from workers.agent.assignment import Assignment, Transcript
from workers.agent.briefing import room_for
from workers.agent.prompts import persona
from workers.agent.text import storable
from workers.errors import AttemptFailed
from workers.harnesses.channels import serving
from workers.harnesses.invocation import Invocation, ProxyAccess
from workers.harnesses.supervision import Supervisor
from workers.models.catalog import DEFAULT_CONTEXT
from workers.models.exchange import presentable
from workers.models.interface import Model
from workers.models.metered import MeteredModel
from workers.workspace.workspaces import OpenWorkspace

_RESUMED = "You were interrupted. Your changes so far are in the working tree; go on from them."
_READ_ONLY = "Change no files: only your final reply is kept."
_LAST_WORDS = 400


@dataclass
class OutsideAgent:
    """Runs a harness in place of the built-in loop, and holds its reply to the same contract."""

    request: LegRequest
    assignment: Assignment
    model_name: str
    model: Model | None
    """None if the member is unmetered."""
    transcript: Transcript
    workspace: OpenWorkspace
    settings: Settings
    api: OpenAiApi | None
    """The model's setting."""

    async def work(self) -> Ending:
        member = self.assignment.member
        assert member.harness
        check_pairing(member.harness, member.provider_on(self.model_name), self.settings, os.environ)
        harness = find_harness(member.harness, self.settings)
        if self.model:
            model = ModelName.parse(self.model_name)
            reach = connection(model.provider, self.settings, os.environ)
            harness = harness_for(member.harness, model, self.api, reach, self.settings)
        await self.workspace.ignore(harness.ignore)
        supervisor = Supervisor(
            member.harness,
            self.workspace,
            self.transcript,
            self.settings.silence_seconds,
            writes=member.writes,
        )
        async with AsyncExitStack() as resources:
            access = await self._open_proxy(supervisor, resources) if self.model else None
            name, context = ModelName.parse(self.model_name).name, self.model.context if self.model else 0
            layout = self.workspace.shell.layout
            invocation = Invocation(member.harness, harness, name, context or DEFAULT_CONTEXT, layout, access)
            return await self._until_accepted(supervisor, invocation)

    @property
    def _own(self) -> Sequence[Step]:
        return self.transcript.steps[self.assignment.inherited :]

    async def _open_proxy(self, supervisor: Supervisor, resources: AsyncExitStack) -> ProxyAccess:
        from workers.harnesses.proxy.metering import Proxy
        from workers.harnesses.proxy.upstream import certificates

        await asyncio.to_thread(certificates)
        assert isinstance(self.model, MeteredModel)
        name, shell = ModelName.parse(self.model_name), self.workspace.shell
        taken = sum(
            step.role == "assistant" and bool(step.calls) for step in self._own[self.assignment.carried :]
        )
        supervisor.proxy = proxy = Proxy(
            name,
            self.model,
            connection(name.provider, self.settings, os.environ),
            steps_taken=taken,
            max_steps=self.assignment.max_steps,
            silence_seconds=self.settings.silence_seconds,
            on_change=supervisor.notice,
        )
        return await resources.enter_async_context(serving(proxy, shell.layout.lent, isolated=shell.isolated))

    async def _until_accepted(self, supervisor: Supervisor, invocation: Invocation) -> Ending:
        """As in the built-in loop, the transcript's end says what comes next, so resuming is the same."""
        reader = contract.Reader(self.request)
        if not self._own:
            await self.transcript.append(Step(role="user", text=storable(await self._opening())))
        while True:
            if not _is_final(self._own[-1]):
                reply = self.workspace.without_path(await self._run(supervisor, invocation))
                patch = await self.workspace.patch() if self.assignment.member.writes else None
                await self.transcript.append(Step(role="assistant", text=storable(reply)), patch)
            text = self._own[-1].text
            await self._check_something_was_done(text, supervisor)
            under_contract = contract.contract_of(self.request)
            if not under_contract or not (problem := await asyncio.to_thread(reader.complaint, text)):
                return Ending(text=text, data=reader.value)
            if any(step.purpose == "correction" for step in self._own):
                error = storable(f"still wrong after a corrective turn: {problem}")
                return Ending(failure=Failure.CONTRACT, error=error, text=text)
            await self.transcript.append(Step(role="user", text=storable(problem), purpose="correction"))

    async def _opening(self) -> str:
        """Its tools are its own, so the subfolders' conventions are named and not shown."""
        assignment, briefing = self.assignment, self.assignment.briefing
        if assignment.inherited:
            return assignment.prompt
        tokens = await self.transcript.tokens_left()
        room = room_for(self.model.context if self.model else DEFAULT_CONTEXT, tokens)
        further = ", ".join(name for name in briefing.conventions.files if "/" in name)[:room]
        parts = [
            assignment.prompt,
            briefing.render(briefing.conventions.over([]), room),
            further and f"Before you work in one of these folders, read its conventions: {further}",
            briefing.limits(assignment.max_steps if self.model else None, assignment.deadline, tokens),
        ]
        return "\n\n".join(filter(None, parts))

    async def _run(self, supervisor: Supervisor, invocation: Invocation) -> str:
        program = await asyncio.to_thread(invocation.program, self._task())
        # A second past the deadline, so that it is the attempt's own cap that ends it.
        result = await supervisor.run(program, max(self.assignment.deadline - clock.now(), 0) + 1)
        proxy, printed = supervisor.proxy, supervisor.stdout.take().strip()
        if proxy and proxy.setback:  # Some agents exit 0 whatever happened.
            raise proxy.setback
        if not result.passed:
            raise self._crashed(result, supervisor)
        # A preset's output would tell the judge which agent it is.
        return (
            proxy.replies[-1]
            if isinstance(invocation.harness, HarnessPreset) and proxy and proxy.replies
            else printed
        )

    def _task(self) -> str:
        """An agent starts with no memory, so it is told all that has been said."""
        member = self.assignment.member
        said = [
            step.text if step.role == "user" else f"You replied:\n{step.text}"
            for step in self.transcript.steps
            if step.role == "user" or _is_final(step)
        ]
        # An outside agent has a system prompt of its own, so it is told only what sets its member apart.
        who = persona(member) if member.agent != "operator" or member.role else ""
        notes = ["" if member.writes else _READ_ONLY, "" if self._own[-1].role == "user" else _RESUMED]
        return storable("\n\n".join(filter(None, [who, *said, *notes])))

    async def _check_something_was_done(self, text: str, supervisor: Supervisor) -> None:
        edited = self.assignment.member.writes and await self.workspace.patch() != self.request.tree
        must_edit = self.request.offers == "patch" and not self.request.continues
        if not edited and (must_edit or not text.strip()):
            lack = "changed no file" if must_edit else "gave no reply"
            raise AttemptFailed(
                Failure.AGENT, f"It exited 0, but {lack}.{_last_words(supervisor.output.take())}"
            )

    def _crashed(self, result: CommandResult, supervisor: Supervisor) -> AttemptFailed:
        # The agent's own output goes to its pipes, so anything here is from what should have started it.
        if result.output.strip():
            return AttemptFailed(
                Failure.INFRASTRUCTURE, f"It could not be started.{_last_words(result.output)}"
            )
        failure = Failure.TIMEOUT if result.timed_out else Failure.AGENT
        return AttemptFailed(failure, f"It {result.summary}.{_last_words(supervisor.output.take())}")


def _is_final(step: Step) -> bool:
    return step.role == "assistant" and not step.calls


def _last_words(output: str) -> str:
    words = presentable(output.strip()[-_LAST_WORDS:], ())
    return f" Its output ends: {words}" if words else ""
