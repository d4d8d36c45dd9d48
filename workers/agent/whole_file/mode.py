"""The prompt that shows a whole-file model its files, and the writing of those it sends back."""

import asyncio
from contextlib import suppress

from council.records.transcript import Step
from workers.agent.assignment import Assignment
from workers.agent.conversation import Conversation
from workers.agent.text import split_lines, storable
from workers.agent.tool import ToolError
from workers.agent.whole_file import blocks
from workers.agent.whole_file.excerpts import excerpt_problem
from workers.agent.whole_file.relevance import is_test, named_files, relevant_files
from workers.agent.workspace_files import WorkspaceFiles, displayed
from workers.models.interface import Model
from workers.models.tokens import TYPICAL_BYTES_PER_TOKEN
from workers.workspace.interface import Workspace

FORMAT = (
    "Reply with each file you change: its path on one line, then its complete new content in a code block."
)

_MAX_SHOWN_BYTES = 60_000


class WholeFile:
    """Stands in for tools, for a model that cannot call any."""

    def __init__(self, assignment: Assignment, model: Model, workspace: Workspace | None) -> None:
        tools = set(assignment.member.tools)
        self.task, self.context, self.small = storable(assignment.prompt), model.context, model.small
        self.subject = f"{storable(assignment.task)}\n\n{self.task}" if assignment.inherited else self.task
        """What files are chosen by: a follow-up alone may name none of them."""
        self.workspace = workspace if tools else None
        self.may_write = bool(tools & {"edit", "write"}) and assignment.schema is None

    async def prompt(self, conversation: Conversation, briefing: str) -> Step:
        if self.workspace is None:
            return Step(role="user", text=self.task)
        task = "\n\n".join(filter(None, [briefing, self.task]))
        used = sum(len(step.text.encode()) for step in conversation.steps) + len(task.encode())
        # A third each for the files, a reply that repeats them, and the reply to a corrective turn.
        room = min(_MAX_SHOWN_BYTES, (self.context * TYPICAL_BYTES_PER_TOKEN - used) // 3)
        worktree = WorkspaceFiles(self.workspace)
        files = await asyncio.to_thread(relevant_files, worktree, self.subject, room)
        if self.small and self.may_write:
            # It tends to copy out the first file it sees, whichever it was asked to change.
            files = named_files(worktree, self.subject, files) or files
        # The most relevant file goes last, next to the task: small models answer what they read last.
        parts = [*(blocks.render(name, files[name]) for name in reversed(files)), task]
        text = "\n\n".join([*parts, self._format(tuple(files))] if self.may_write else parts)
        return Step(role="user", text=text, shown_files=tuple(files))

    async def write_files(self, conversation: Conversation) -> str | None:
        """Writes the last reply's files. If none is usable, returns what to tell the member."""
        prompt, reply = conversation.prompt, conversation.own[-1]
        already_written = reply.role == "tool"
        if self.workspace is None or prompt is None or not self.may_write or already_written:
            return None
        earlier = [name for step in conversation.own if step.role == "tool" for name in step.shown_files]
        worktree = WorkspaceFiles(self.workspace)
        written, problems = await asyncio.to_thread(_write, worktree, prompt, reply.text, earlier)
        if written:
            text = storable("\n".join([f"Wrote {', '.join(written)}.", *problems]))
            record = Step(role="tool", text=text, shown_files=tuple(written))
            await conversation.transcript.append(record, await self.workspace.patch())
        if written or (earlier and not problems):
            return None
        reminder = self._format(prompt.shown_files)
        return " ".join([*(problems[:3] or ["Your reply has no complete code block."]), reminder])

    def _format(self, shown: tuple[str, ...]) -> str:
        if self.small and len(shown) == 1:
            return f"Reply with the complete new content of {shown[0]} in a code block."
        return FORMAT


def _write(
    worktree: WorkspaceFiles, prompt: Step, reply: str, earlier: list[str]
) -> tuple[list[str], list[str]]:
    """The files written, and why the other blocks were not. An `earlier` reply's may be replaced."""
    found = blocks.parse(reply, prompt.shown_files)
    # A file quoted as it was shown is no change, whatever the reply calls it.
    changed = [
        block for block in dict.fromkeys(found) if block.name in earlier or not _is_echo(block, prompt)
    ]
    seen = (*prompt.shown_files, *earlier)
    editable = [name for name in prompt.shown_files if not is_test(name)] or prompt.shown_files
    if len(changed) == 1 and changed[0].name is None and len(editable) == 1:
        changed = [blocks.Block(editable[0], changed[0].text)]
    if excerpts := [problem for block in changed if (problem := _excerpt(worktree, block, seen, reply))]:
        return [], ["Nothing was written.", *excerpts]
    written = []
    problems = ["You sent the file back unchanged."] if found and not changed else []
    for block in changed:
        try:
            if block.name and len({other.text for other in changed if other.name == block.name}) > 1:
                raise ToolError(f"There is more than one code block for {block.name}.")
            written.append(_write_block(worktree, block, seen))
        except ToolError as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"{block.name}: {error.strerror}.")
    return list(dict.fromkeys(written)), list(dict.fromkeys(problems))


def _is_echo(block: blocks.Block, prompt: Step) -> bool:
    names = [block.name] if block.name else prompt.shown_files
    if any(f"\n\n{blocks.render(name, block.text)}" in f"\n\n{prompt.text}" for name in names):
        return True
    # With no path, a loose copy of a test would be taken for the file under test.
    return block.name is None and _quotes_a_test(block, prompt)


def _quotes_a_test(block: blocks.Block, prompt: Step) -> bool:
    lines = {line.strip() for line in split_lines(block.text)} - {""}
    shared = {
        shown.name: len(lines & {line.strip() for line in split_lines(shown.text)})
        for shown in blocks.parse(prompt.text, prompt.shown_files)
        if shown.name in prompt.shown_files
    }
    nearest = max(shared, key=shared.__getitem__, default=None)
    if not nearest or not is_test(nearest) or all(map(is_test, prompt.shown_files)):
        return False
    return 2 * shared[nearest] > len(lines)


def _excerpt(worktree: WorkspaceFiles, block: blocks.Block, seen: tuple[str, ...], reply: str) -> str | None:
    # A block that has no file to replace, or may not replace it, is left to `_write_block`.
    with suppress(ToolError, OSError):
        path = worktree.locate(block.name or "")
        if (name := worktree.name_of(path)) in seen and block.text.strip():
            return excerpt_problem(name, displayed(worktree.read(path)), block.text, reply)
    return None


def _write_block(worktree: WorkspaceFiles, block: blocks.Block, shown: tuple[str, ...]) -> str:
    if block.name is None:
        raise ToolError("A code block has no path before it.")
    path = worktree.locate(block.name)
    name = worktree.name_of(path)
    if not block.text.strip():
        raise ToolError(f"The code block for {name} is empty.")
    # A file that already holds this text is one that an interrupted run wrote.
    if name not in shown and path.exists() and worktree.read(path) not in (b"", block.text.encode()):
        raise ToolError(f"{name} exists and you have not seen it, so you cannot replace it.")
    worktree.write(path, block.text)
    return name
