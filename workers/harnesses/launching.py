"""Starts an outside agent in a workspace, behind its proxy if it is metered, and reads its reply."""

import asyncio
import math
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from council.config.harnesses import Harness, HarnessPreset
from council.config.providers import connection
from council.config.schema import Settings
from council.records.failure import Failure
from council.records.models import ModelName
from council.records.project import CommandResult
from council.records.roster import Member, OpenAiApi
from council.routing.contexts import DEFAULT_CONTEXT
from council.routing.harnesses import check_pairing, find_harness, harness_for
from workers import clock
from workers.agent.assignment import Assignment, Transcript
from workers.errors import AttemptFailed
from workers.harnesses.channels import serving
from workers.harnesses.invocation import Invocation
from workers.harnesses.supervision import Supervisor
from workers.models.exchange import presentable
from workers.models.interface import Model
from workers.models.metered import MeteredModel
from workers.workspace.workspaces import OpenWorkspace

_LAST_WORDS = 400


@dataclass(frozen=True)
class ReadyAgent:
    """An outside agent with its workspace and its proxy. Each run starts it with no memory."""

    supervisor: Supervisor
    invocation: Invocation
    deadline: float

    async def run(self, task: str) -> str:
        """Its reply, without any echo of the task, or `AttemptFailed`."""
        supervisor = self.supervisor
        program = await asyncio.to_thread(self.invocation.program, task)
        # A second past the deadline, so that it is the attempt's own cap that ends it.
        result = await supervisor.run(program, max(self.deadline - clock.now(), 0) + 1)
        proxy, printed = supervisor.proxy, supervisor.stdout.take()
        if proxy and proxy.setback:  # Some agents exit 0 whatever happened.
            raise proxy.setback
        if not result.passed:
            raise self._crashed(result)
        # A preset's output would tell the judge which agent it is.
        if isinstance(self.invocation.harness, HarnessPreset) and proxy and proxy.replies:
            return proxy.replies[-1]
        return printed.replace(task, "").strip()

    def last_words(self) -> str:
        """The end of its output, to follow an error's first sentence."""
        return _last_words(self.supervisor.output.take())

    def _crashed(self, result: CommandResult) -> AttemptFailed:
        # The agent's own output goes to its pipes, so anything here is from what should have started it.
        if result.output.strip():
            return AttemptFailed(
                Failure.INFRASTRUCTURE, f"It could not be started.{_last_words(result.output)}"
            )
        failure = Failure.TIMEOUT if result.timed_out else Failure.AGENT
        return AttemptFailed(failure, f"It {result.summary}.{self.last_words()}")


@dataclass(frozen=True)
class AgentLauncher:
    """How this worker starts one attempt's outside agent, be it a member or a judge."""

    member: Member
    model_name: str
    model: Model | None
    """None if the agent is unmetered."""
    settings: Settings
    api: OpenAiApi | None
    """The model's setting."""

    @property
    def context(self) -> int:
        return self.model.context if self.model else DEFAULT_CONTEXT

    def harness(self) -> Harness:
        name = self.member.harness
        assert name
        check_pairing(name, self.member.provider_on(self.model_name), self.settings, os.environ)
        if not self.model:
            return find_harness(name, self.settings)
        model = ModelName.parse(self.model_name)
        reach = connection(model.provider, self.settings, os.environ)
        return harness_for(name, model, self.api, reach, self.settings)

    @asynccontextmanager
    async def open(
        self, assignment: Assignment, transcript: Transcript, workspace: OpenWorkspace
    ) -> AsyncIterator[ReadyAgent]:
        name, harness, shell = self.member.harness, self.harness(), workspace.shell
        assert name
        await workspace.ignore(harness.ignore)
        # On its own login a preset's requests are not seen, and it may print nothing until it is done.
        works_unseen = isinstance(harness, HarnessPreset) and not self.model
        silence = math.inf if works_unseen else self.settings.silence_seconds
        supervisor = Supervisor(name, workspace, transcript, silence, writes=self.member.writes)
        async with AsyncExitStack() as resources:
            access = None
            if self.model:
                await self._add_proxy(supervisor, assignment, transcript)
                assert supervisor.proxy
                served = serving(supervisor.proxy, shell.layout.lent, isolated=shell.isolated)
                access = await resources.enter_async_context(served)
            model = ModelName.parse(self.model_name).name
            invocation = Invocation(name, harness, model, self.context, shell.layout, access)
            yield ReadyAgent(supervisor, invocation, assignment.deadline)

    async def _add_proxy(
        self, supervisor: Supervisor, assignment: Assignment, transcript: Transcript
    ) -> None:
        from workers.harnesses.proxy.metering import Proxy
        from workers.harnesses.proxy.upstream import certificates

        await asyncio.to_thread(certificates)
        assert isinstance(self.model, MeteredModel)
        name, own = ModelName.parse(self.model_name), transcript.steps[assignment.inherited :]
        supervisor.proxy = Proxy(
            name,
            self.model,
            connection(name.provider, self.settings, os.environ),
            steps_taken=sum(
                step.role == "assistant" and bool(step.calls) for step in own[assignment.carried :]
            ),
            max_steps=assignment.max_steps,
            silence_seconds=self.settings.silence_seconds,
            on_change=supervisor.notice,
        )


def _last_words(output: str) -> str:
    words = presentable(output.strip()[-_LAST_WORDS:], ())
    return f" Its output ends: {words}" if words else ""
