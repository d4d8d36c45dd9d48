"""A scripted model, a transcript in memory and a plain folder, for running a member's loop."""

import asyncio
import json
import subprocess
import time

from council.records.project import CommandResult, Patch
from council.records.roster import TOOLS, Member
from council.records.transcript import Step, ToolCall
from workers.agent.assignment import Assignment
from workers.agent.loop import run_agent


def says(text, **fields):
    return Step(role="assistant", text=text, **fields)


def call(tool, **arguments):
    return ToolCall(id="call", name=tool, arguments=json.dumps(arguments))


def calls(*made, **fields):
    return Step(role="assistant", calls=made, **fields)


def assignment(prompt="Fix it.", tools=TOOLS, skills=(), **fields):
    member = Member(agent="operator", prompt="You are careful.", tools=tools, skills=skills)
    defaults = {"member": member, "max_steps": 40, "deadline": time.monotonic() + 1800, "seed": 7}
    return Assignment(prompt=prompt, **defaults | fields)


class ScriptedModel:
    """Gives the reply whose turn it is, and refuses a conversation that a provider would."""

    def __init__(self, *replies, context=200_000, whole_file=False, small=False, nearly_spent=False):
        self.replies, self.context, self.whole_file = replies, context, whole_file
        self.small, self.nearly_spent = small, nearly_spent
        self.requests = []

    async def is_nearly_spent(self, steps, tools):
        return self.nearly_spent

    async def reply(self, steps, tools=(), **options):
        waiting = []
        for step in steps:
            if step.role == "tool":
                assert step.calls == (waiting.pop(0),)
            else:
                assert not waiting
                waiting = list(step.calls)
        assert not waiting
        assert steps[-1].role != "assistant"
        self.requests.append(list(steps))
        self.tools, self.options = tools, options
        return self.replies[sum(step.role == "assistant" for step in steps)]


class Crash(Exception):
    pass


class MemoryTranscript:
    def __init__(self, steps=(), tokens=None, crash_at=None):
        self.steps, self.tokens, self.crash_at = list(steps), tokens, crash_at
        self.patches = []

    async def append(self, step, patch=None):
        if len(self.steps) == self.crash_at:
            self.crash_at = None
            raise Crash
        self.steps.append(Step.model_validate_json(step.model_dump_json()))
        if patch is not None:
            self.patches.append(patch.text)

    async def tokens_left(self):
        return self.tokens


class Folder:
    def __init__(self, path, files=None):
        self.path, self.shell_path = path, path.with_name("checkout")
        self.timeouts = []
        path.mkdir()
        for name, content in (files or {}).items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    async def run(self, command, timeout):
        self.timeouts.append(timeout)
        options = {"cwd": self.path, "capture_output": True, "text": True}
        done = await asyncio.to_thread(subprocess.run, ["bash", "-c", command], **options)
        return CommandResult(exit_code=done.returncode, output=done.stdout + done.stderr)

    async def patch(self):
        """Stands for the changes by the names of the files."""
        return Patch(text=" ".join(sorted(ascii(path.name)[1:-1] for path in self.path.iterdir())))

    async def left_out(self):
        return []

    def __getitem__(self, name):
        return (self.path / name).read_bytes()


async def result_of(made, workspace, **fields):
    """What a member is told after one call."""
    transcript = MemoryTranscript()
    await run_agent(assignment(**fields), ScriptedModel(calls(made), says("Done.")), transcript, workspace)
    return next(step.text for step in transcript.steps if step.role == "tool")
