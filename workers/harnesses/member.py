"""A member's attempt when an outside agent does the work."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from council.records.failure import Failure
from council.records.leg import Ending, LegRequest
from council.records.transcript import Step
from workers.agent import contract
from workers.agent.assignment import Assignment, Transcript
from workers.agent.briefing import room_for
from workers.agent.prompts import persona
from workers.agent.text import storable
from workers.errors import AttemptFailed
from workers.harnesses.launching import AgentLauncher, ReadyAgent
from workers.workspace.workspaces import OpenWorkspace

_RESUMED = "You were interrupted. Your changes so far are in the working tree; go on from them."
_READ_ONLY = "Change no files: only your final reply is kept."


@dataclass
class OutsideAgent:
    """Runs a harness in place of the built-in loop, and holds its reply to the same contract."""

    request: LegRequest
    assignment: Assignment
    launcher: AgentLauncher
    transcript: Transcript
    workspace: OpenWorkspace

    async def work(self) -> Ending:
        async with self.launcher.open(self.assignment, self.transcript, self.workspace) as agent:
            return await self._until_accepted(agent)

    @property
    def _own(self) -> Sequence[Step]:
        return self.transcript.steps[self.assignment.inherited :]

    async def _until_accepted(self, agent: ReadyAgent) -> Ending:
        """Run the agent until its reply fits. The transcript's end says what comes next, as in the loop."""
        reader = contract.Reader(self.request)
        if not self._own:
            await self.transcript.append(Step(role="user", text=storable(await self._opening())))
        while True:
            if not self._own[-1].is_final_reply:
                reply = self.workspace.without_path(await agent.run(self._task()))
                patch = await self.workspace.patch() if self.assignment.member.writes else None
                await self.transcript.append(Step(role="assistant", text=storable(reply)), patch)
            text = self._own[-1].text
            await self._check_something_was_done(text, agent)
            under_contract = contract.contract_of(self.request)
            if not under_contract or not (problem := await asyncio.to_thread(reader.complaint, text)):
                return Ending(text=text, data=reader.value)
            if any(step.purpose == "correction" for step in self._own):
                error = storable(f"still wrong after a corrective turn: {problem}")
                return Ending(failure=Failure.CONTRACT, error=error, text=text)
            await self.transcript.append(Step(role="user", text=storable(problem), purpose="correction"))

    async def _opening(self) -> str:
        """The first prompt. It only names the subfolders' conventions, as the agent's reads go unseen."""
        assignment, briefing = self.assignment, self.assignment.briefing
        if assignment.inherited:
            return assignment.prompt
        tokens = await self.transcript.tokens_left()
        room = room_for(self.launcher.context, tokens)
        further = ", ".join(name for name in briefing.conventions.files if "/" in name)[:room]
        parts = [
            assignment.prompt,
            briefing.render(briefing.conventions.over([]), room),
            further and f"Before you work in one of these folders, read its conventions: {further}",
            briefing.limits(
                assignment.max_steps if self.launcher.model else None, assignment.deadline, tokens
            ),
        ]
        return "\n\n".join(filter(None, parts))

    def _task(self) -> str:
        """The input for one run: all that has been said, since an agent starts with no memory."""
        member = self.assignment.member
        said = [
            step.text if step.role == "user" else f"You replied:\n{step.text}"
            for step in self.transcript.steps
            if step.role == "user" or step.is_final_reply
        ]
        # An outside agent has a system prompt of its own, so it is told only what sets its member apart.
        who = persona(member) if member.agent != "operator" or member.role else ""
        notes = ["" if member.writes else _READ_ONLY, "" if self._own[-1].role == "user" else _RESUMED]
        return storable("\n\n".join(filter(None, [who, *said, *notes])))

    async def _check_something_was_done(self, text: str, agent: ReadyAgent) -> None:
        edited = self.assignment.member.writes and await self.workspace.patch() != self.request.tree
        must_edit = self.request.offers == "patch" and not self.request.continues
        if not edited and (must_edit or not text.strip()):
            lack = "changed no file" if must_edit else "gave no reply"
            raise AttemptFailed(Failure.AGENT, f"It exited 0, but {lack}.{agent.last_words()}")
