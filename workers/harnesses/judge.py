"""An arbiter's readings of a ballot, when an outside agent is the judge."""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace

from council.records.failure import Failure
from council.records.transcript import Step
from council.routing.harnesses import ARGUMENT_BYTES, OWN_PROMPT_TOKENS
from council.text import clip_end
from strategies.judging.arbiter import Reading
from workers.agent.assignment import Assignment, Transcript
from workers.agent.prompts import persona
from workers.agent.text import storable
from workers.errors import AttemptFailed
from workers.harnesses.launching import AgentLauncher
from workers.shell.layout import Layout
from workers.workspace.workspaces import OpenWorkspace

REQUESTS_A_READING = 25
"""More than the built-in judge's steps, since an outside agent cannot be told to wrap up."""
_QUOTED_CHARS = 2000
_FOLDER = (
    "You judge, and do not do the task. No candidate's changes are in your working folder, "
    "and only your final reply is kept."
)


@dataclass(frozen=True)
class OutsideJudge:
    """Starts the agent afresh for each reading and each corrective turn, in a workspace of its own."""

    launcher: AgentLauncher
    open_workspace: Callable[[], AbstractAsyncContextManager[OpenWorkspace]]
    small = False
    """As for a model: it is given the briefing."""

    @property
    def context(self) -> int:
        """What a ballot is sized for, at two bytes a token. The room for a reply holds a correction."""
        context = self.launcher.context
        if not self.launcher.harness().takes_argument:
            return context
        return min(context, (ARGUMENT_BYTES - len(persona(self.launcher.member).encode())) // 2)

    def tokens_for_ballots(self, allowance: int | None) -> int | None:
        """What the agent's own prompt, in two orders, leaves of the leg's tokens. None is no limit."""
        if allowance is None or not self.launcher.model:
            return None
        return max(allowance - 2 * OWN_PROMPT_TOKENS, allowance // 2)

    async def read(self, reading: Reading, assignment: Assignment, transcript: Transcript) -> str:
        """The reply that holds its verdict. A reply that the transcript already has is not paid for again."""
        if not transcript.steps:
            await transcript.append(Step(role="user", text=storable(reading.prompt)))
        while True:
            if not transcript.steps[-1].is_final_reply:
                reply = await self._run(
                    reading, replace(assignment, max_steps=REQUESTS_A_READING), transcript
                )
                await transcript.append(Step(role="assistant", text=storable(reply)))
            reply = transcript.steps[-1].text
            if not (problem := await asyncio.to_thread(reading.check, reply)):
                return reply
            if any(step.purpose == "correction" for step in transcript.steps):
                raise AttemptFailed(Failure.CONTRACT, f"still wrong after a corrective turn: {problem}")
            await transcript.append(Step(role="user", text=problem, purpose="correction"))

    async def _run(self, reading: Reading, assignment: Assignment, transcript: Transcript) -> str:
        said = [
            step.text if step.role == "user" else f"You replied:\n{clip_end(step.text, _QUOTED_CHARS)}"
            for step in transcript.steps
            if step.role == "user" or step.is_final_reply
        ]
        steps = assignment.max_steps if self.launcher.model else None
        limits = assignment.briefing.limits(steps, assignment.deadline, None)
        async with (
            self.open_workspace() as workspace,
            self.launcher.open(assignment, transcript, workspace) as agent,
        ):
            files = await asyncio.to_thread(_write_clipped, reading, workspace.shell.layout)
            parts = [persona(assignment.member), _FOLDER, files, limits, *said]
            task = storable("\n\n".join(filter(None, parts)))
            # An echo of the ballot would read as a verdict. However it is wrapped or cut, it ends with this.
            mark = hashlib.sha256(task.encode()).hexdigest()[:12]
            reply = await agent.run(f"{task}\n\nEnd of message {mark}")
            return workspace.without_path(reply.rpartition(mark)[2].strip())


def _write_clipped(reading: Reading, layout: Layout) -> str:
    """Put each clipped candidate in a file named by its label. Returns what to tell the judge of them."""
    paths = []
    for label, entry in reading.inspectable.items():
        if entry.body not in reading.prompt:
            (layout.lent / f"candidate-{label}.txt").write_bytes(storable(entry.body).encode())
            paths.append(str(layout.shell_lent / f"candidate-{label}.txt"))
    return f"You can read the clipped candidates in full: {', '.join(paths)}" if paths else ""
