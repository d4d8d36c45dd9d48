"""A member's loop: ask the model, run its tools, and repeat until it gives a final reply.

Each pass looks at the end of the transcript and does the one thing that comes next,
so starting, resuming after a crash and continuing an earlier leg are the same code.
"""

import asyncio

from council.records.failure import Failure
from council.records.leg import Resource
from council.records.transcript import Step, ToolCall
from workers import clock
from workers.agent import prompts
from workers.agent.assignment import Assignment, Transcript
from workers.agent.briefing import paths_named, room_for
from workers.agent.conversation import Conversation, is_progressing
from workers.agent.pruning import Pruner
from workers.agent.text import storable
from workers.agent.tools.toolbox import Toolbox, tools_for
from workers.agent.whole_file.mode import WholeFile
from workers.agent.workspace_files import WorkspaceFiles
from workers.errors import AttemptFailed, OutOfSteps
from workers.models.interface import Model
from workers.workspace.interface import Workspace

_MOST_UNUSABLE = 3
"""Replies in a row that are empty, or cut off at a cap that cannot rise."""


async def run_agent(
    assignment: Assignment, model: Model, transcript: Transcript, workspace: Workspace | None
) -> str:
    """The member's final reply, or `AttemptFailed`."""
    return await _Agent(assignment, model, transcript, workspace).run()


class _Agent:
    """One run of the loop."""

    def __init__(
        self, assignment: Assignment, model: Model, transcript: Transcript, workspace: Workspace | None
    ) -> None:
        self.assignment, self.model = assignment, model
        self.transcript, self.workspace = transcript, workspace
        self.conversation = Conversation(transcript, assignment.inherited, assignment.carried)
        self.toolbox = Toolbox([] if model.whole_file else tools_for(assignment, workspace, model.context))
        self.whole_file = WholeFile(assignment, model, workspace) if model.whole_file else None
        self.pruner = Pruner(model.context)
        self.changed: list[str] = []
        self.told_left_out: set[str] = set()
        self.wrap_up_seconds = min(120.0, max(15.0, (assignment.deadline - clock.now()) / 5))

    async def run(self) -> str:
        await self.open()
        while True:
            if self.conversation.steps[-1].role == "user":
                await self.ask_model()
            reply = self.conversation.replies[-1]
            if reply.output_cap:
                await self.ask_model()
            elif _is_unusable(reply):
                await self.ask_for_better(reply)
            elif not reply.calls:
                if await self.accept(reply):
                    return reply.text
            else:
                for call in self.conversation.unanswered:
                    await self.run_tool(call)
                if self.is_paused():
                    return reply.text
                await self.show_conventions(reply)
                await self.show_base_failure()
                await self.warn_near_cap()
                await self.ask_model()

    async def open(self) -> None:
        if self.conversation.prompt:
            return
        member = self.assignment.member
        if self.whole_file:
            system = prompts.persona(member)
        else:
            system = prompts.system_prompt(member, has_workspace=self.workspace is not None)
        if system and not self.transcript.steps:
            await self.transcript.append(Step(role="system", text=storable(system)))
        await self.conversation.close_calls("the earlier work ended first")
        briefing = storable(await self.briefing())
        if self.whole_file:
            prompt = await self.whole_file.prompt(self.conversation, briefing)
        else:
            text = "\n\n".join(filter(None, [storable(self.assignment.prompt), briefing]))
            prompt = Step(role="user", text=text)
        await self.transcript.append(prompt.model_copy(update={"media": self.assignment.media}))

    async def briefing(self) -> str:
        """The first prompt's briefing. A continued leg has had it, and a small model would answer it."""
        assignment, briefing = self.assignment, self.assignment.briefing
        if self.workspace is None or self.model.small or assignment.inherited:
            return ""
        tokens = await self.transcript.tokens_left()
        known = briefing.render(briefing.conventions.over([]), room_for(self.model.context, tokens))
        if not self.toolbox.specs:
            return known
        limits = briefing.limits(assignment.max_steps, assignment.deadline, tokens)
        return "\n\n".join(filter(None, [known, limits]))

    async def show_conventions(self, reply: Step) -> None:
        """Show the conventions of the subfolders that this reply reached, in a step that is never pruned."""
        briefing = self.assignment.briefing
        if self.workspace is None or not briefing.conventions.files:
            return
        named = WorkspaceFiles(self.workspace).with_relative_paths("\n".join(paths_named(reply.calls)))
        reached = briefing.conventions.over([*named.split("\n"), *self.changed])
        shown = [step.shown_files for step in self.conversation.steps if step.purpose == "conventions"]
        if new := tuple(name for name in reached if "/" in name and not any(name in each for each in shown)):
            room = room_for(self.model.context, await self.transcript.tokens_left())
            text = storable(briefing.of_conventions(new, room))
            await self.transcript.append(Step(role="user", text=text, purpose="conventions", shown_files=new))

    async def show_base_failure(self) -> None:
        if briefing := await self.assignment.briefing.with_news(self.transcript.steps):
            room = room_for(self.model.context, await self.transcript.tokens_left())
            if text := storable(briefing.render([], room)):
                await self.transcript.append(Step(role="user", text=text, purpose="base-failure"))

    async def ask_model(self) -> None:
        assignment, replies = self.assignment, self.conversation.replies
        if len(self.conversation.attempts_replies) >= (max_steps := self.max_steps()):
            raise OutOfSteps(max_steps)
        reply = await self.model.reply(
            self.view(),
            self.toolbox.specs,
            schema=assignment.schema,
            seed=assignment.seed + len(replies),  # or a corrective turn would repeat its sampling
            more_than=replies[-1].output_cap if replies else None,
        )
        await self.conversation.add_reply(reply)

    def max_steps(self) -> int:
        cap, extension = self.assignment.max_steps, self.assignment.extension
        return cap + extension if extension and is_progressing(self.conversation.attempt, cap) else cap

    def view(self) -> list[Step]:
        return self.pruner.view(self.conversation.steps)

    async def run_tool(self, call: ToolCall) -> None:
        result = Step(role="tool", text=storable(await self.toolbox.run(call)), calls=(call,))
        if self.workspace and self.toolbox.changes_files(call):
            patch = await self.workspace.patch()
            self.changed = [file.path for file in patch.files]
            if new := set(await self.workspace.left_out()) - self.told_left_out:
                self.told_left_out |= new
                result = result.model_copy(update={"text": f"{result.text}\n{prompts.left_out(new)}"})
            await self.transcript.append(result, patch)
        else:
            await self.transcript.append(result)

    def is_paused(self) -> bool:
        pause_after = self.assignment.pause_after
        return pause_after is not None and len(self.conversation.replies) >= pause_after

    async def ask_for_better(self, reply: Step) -> None:
        latest = self.conversation.attempts_replies[-_MOST_UNUSABLE:]
        if len(latest) == _MOST_UNUSABLE and all(
            _is_unusable(each) and not each.output_cap for each in latest
        ):
            how = "cut off at the output cap; see the model's `max_output`" if reply.cut_off else "empty"
            raise AttemptFailed(
                Failure.AGENT, f"{_MOST_UNUSABLE} replies in a row were {how}", blameless=reply.cut_off
            )
        await self.conversation.close_calls("the reply was cut off")
        await self.conversation.correct(prompts.IN_PIECES if reply.cut_off else prompts.EMPTY)

    async def accept(self, reply: Step) -> bool:
        """Whether this final reply stands. If not, the member has been told why."""
        problem = await self.whole_file.write_files(self.conversation) if self.whole_file else None
        if not problem and self.assignment.check:
            problem = await asyncio.to_thread(self.assignment.check, reply.text)
        if not problem:
            return True
        if sum(not (step.calls or _is_unusable(step)) for step in self.conversation.attempts_replies) > 1:
            raise AttemptFailed(Failure.CONTRACT, storable(f"still wrong after a corrective turn: {problem}"))
        await self.conversation.correct(problem)
        return False

    async def warn_near_cap(self) -> None:
        warned = prompts.warned_of(self.conversation.attempt)
        resources: tuple[Resource, ...] = ("steps", "time", "tokens")
        for resource in resources:
            if resource not in warned and await self.is_almost_out_of(resource):
                notice = Step(role="user", text=prompts.wrap_up(resource), purpose="wrap-up")
                return await self.transcript.append(notice)
        return None

    async def is_almost_out_of(self, resource: Resource) -> bool:
        if resource == "steps":
            max_steps = self.max_steps()
            return max_steps - len(self.conversation.attempts_replies) <= min(3, max(1, max_steps // 3))
        if resource == "time":
            return self.assignment.deadline - clock.now() < self.wrap_up_seconds
        return await self.model.is_nearly_spent(self.view(), self.toolbox.specs)


def _is_unusable(reply: Step) -> bool:
    return reply.cut_off or not (reply.calls or reply.text.strip())
