"""`read`, `ls`, `edit` and `write`."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from workers.agent.text import split_lines
from workers.agent.tool import A, Arguments, Tool, ToolError, declare, page
from workers.agent.workspace_files import UNDECODABLE, WorkspaceFiles, displayed, line_ending


class Read(Arguments):
    """Read a text file, with line numbers. offset: the first line; limit: how many lines."""

    path: str
    offset: int = 1
    limit: int = Field(default=0, ge=0)


class Ls(Arguments):
    """List a folder."""

    path: str = "."
    offset: int = 1


class Edit(Arguments):
    """Replace old_text in a file. It must match exactly, and only once unless replace_all is set."""

    path: str
    old_text: str = Field(min_length=1)
    new_text: str
    replace_all: bool = False


class Write(Arguments):
    """Create a file, or replace all of its content."""

    path: str
    content: str


def file_tools(worktree: WorkspaceFiles, limit: int) -> list[Tool]:
    files = _Files(worktree, limit)
    return [
        declare(Read, off_loop(files.read)),
        declare(Ls, off_loop(files.ls)),
        declare(Edit, off_loop(files.edit), changes_files=True),
        declare(Write, off_loop(files.write), changes_files=True),
    ]


def off_loop(work: Callable[[A], str]) -> Callable[[A], Awaitable[str]]:
    async def run(arguments: A) -> str:
        try:
            return await asyncio.to_thread(work, arguments)
        except OSError as error:
            raise ToolError(f"{error.strerror}.") from None  # the full message names the worktree

    return run


@dataclass(frozen=True)
class _Files:
    worktree: WorkspaceFiles
    limit: int

    def read(self, call: Read) -> str:
        lines = split_lines(displayed(self.worktree.read(self.worktree.locate(call.path))))
        return page(lines, call.offset, self.limit, call.limit, numbered=True) or "(empty file)"

    def ls(self, call: Ls) -> str:
        paths = sorted(self.worktree.locate(call.path).iterdir())
        names = [_listed(path) for path in paths if path.name.lower() != ".git"]
        return page(names, call.offset, self.limit) or "(empty folder)"

    def edit(self, call: Edit) -> str:
        path = self.worktree.locate(call.path)
        name, data = self.worktree.name_of(path), self.worktree.read(path)
        pattern = re.compile(rb"\r?\n".join(map(re.escape, _byte_lines(call.old_text))))
        count = len(pattern.findall(data))
        if count == 0 and UNDECODABLE in call.old_text:
            raise ToolError(f"{UNDECODABLE} stands for bytes that are not UTF-8. Match the text beside it.")
        if count == 0:
            raise ToolError(f"old_text is not in {name}. Copy it exactly, without line numbers.")
        if count > 1 and not call.replace_all:
            raise ToolError(f"old_text is in {name} {count} times. Include more lines, or set replace_all.")
        new = line_ending(data).join(_byte_lines(call.new_text))
        path.write_bytes(pattern.sub(lambda _: new, data))
        return f"Edited {name}" + (f" in {count} places." if count > 1 else ".")

    def write(self, call: Write) -> str:
        path = self.worktree.locate(call.path)
        self.worktree.write(path, call.content)
        return f"Wrote {self.worktree.name_of(path)}."


def _byte_lines(text: str) -> list[bytes]:
    return re.split(rb"\r?\n", text.encode())


def _listed(path: Path) -> str:
    if path.is_symlink():
        return f"{path.name} (symlink)"
    return f"{path.name}/" if path.is_dir() else path.name
