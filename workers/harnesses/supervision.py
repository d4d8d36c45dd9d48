"""Watches one run of an outside agent: stores what it does as it goes, and ends it when it must."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from council.records.failure import Failure
from council.records.project import CommandResult, Patch
from council.records.transcript import Step, ToolCall
from workers import clock
from workers.agent.assignment import Transcript
from workers.agent.text import storable
from workers.errors import AttemptFailed
from workers.harnesses.channels import Tail, listening_to
from workers.shell.program import Program
from workers.workspace.workspaces import OpenWorkspace

if TYPE_CHECKING:
    from workers.harnesses.proxy.metering import Proxy

SAVE_SECONDS = 3
BILL_SECONDS = 30
"""How long the requests that an agent leaves in flight are waited for."""
_REMEMBERED_WORDS = 1000


class Supervisor:
    """Runs an outside agent's program, and records its progress."""

    def __init__(
        self,
        name: str,
        workspace: OpenWorkspace,
        transcript: Transcript,
        silence_seconds: float,
        *,
        writes: bool,
    ) -> None:
        self.proxy: Proxy | None = None
        self.stdout, self.output = Tail(), Tail()
        self._workspace, self._transcript, self._writes = workspace, transcript, writes
        self._call = ToolCall(id=name, name=name, arguments="{}")
        self._silence_seconds = silence_seconds
        self._unsaved = Tail()
        self._saved_replies = 0
        self._patch: Patch | None = None
        self._heard = clock.now()
        self._words: set[bytes] = set()
        self._changed = asyncio.Event()

    def notice(self) -> None:
        """The agent has started, or a request has begun or ended."""
        self._heard, self._words = clock.now(), set()
        self._changed.set()

    async def run(self, program: Program, seconds: float) -> CommandResult:
        folder = self._workspace.shell.layout.lent
        self._changed.clear()
        try:
            with (
                listening_to(folder / "stdout", self._hear_stdout),
                listening_to(folder / "stderr", self._hear),
            ):
                result = await self._watch(program, seconds)
        except AttemptFailed:
            await self._settle()
            raise
        await self._settle()
        self._raise_fatal_error()
        return result

    async def _watch(self, program: Program, seconds: float) -> CommandResult:
        running = asyncio.create_task(self._workspace.shell.run_program(program, seconds, self.notice))
        running.add_done_callback(lambda _: self._changed.set())
        try:
            await self._changed.wait()  # Waiting for a core is not silence.
            return await self._until_done(running)
        finally:
            running.cancel()
            await asyncio.wait([running])

    async def _until_done(self, running: asyncio.Task[CommandResult]) -> CommandResult:
        while not running.done():
            self._changed.clear()
            self._raise_fatal_error()
            await self._save()
            if not (self.proxy and self.proxy.busy) and clock.now() - self._heard > self._silence_seconds:
                raise AttemptFailed(
                    Failure.TIMEOUT,
                    f"It was silent for {self._silence_seconds:g} s, with no request, new output or edit; it "
                    "may have been waiting for input. If it was at work, raise silence_seconds.",
                )
            with suppress(TimeoutError):
                async with asyncio.timeout(min(SAVE_SECONDS, self._silence_seconds / 2)):
                    await self._changed.wait()
        return running.result()

    async def _settle(self) -> None:
        if self.proxy:
            await self.proxy.wait_for_bills(BILL_SECONDS)
        await self._save()

    async def _save(self) -> None:
        patch = self._patch
        if self._writes:
            with suppress(AttemptFailed):  # A file may vanish while git reads it.
                patch = await self._workspace.patch()
        edited, self._patch = patch != self._patch, patch
        if edited:
            self._heard = clock.now()
        for text in self.proxy.replies[self._saved_replies :] if self.proxy else ():
            self._saved_replies += 1
            await self._transcript.append(
                Step(role="assistant", text=storable(text), calls=(self._call,)), patch
            )
        if (output := self._unsaved.take()) or edited:
            await self._transcript.append(Step(role="tool", text=output, calls=(self._call,)), patch)

    def _raise_fatal_error(self) -> None:
        if self.proxy and self.proxy.fatal_error:
            raise self.proxy.fatal_error

    def _hear_stdout(self, data: bytes) -> None:
        self.stdout.add(data)
        self._hear(data)

    def _hear(self, data: bytes) -> None:
        # A prompt that is repeated for want of an answer is no sign of life.
        if not (words := set(data.split())) <= self._words:
            self._heard = clock.now()
            self._words = words | self._words if len(self._words) < _REMEMBERED_WORDS else words
        self.output.add(data)
        self._unsaved.add(data)
