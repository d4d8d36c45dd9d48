"""`find` and `grep`."""

import asyncio
import json
import subprocess
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field

from workers.agent.tool import Arguments, Tool, ToolError, declare, page
from workers.agent.tools import grep_process
from workers.agent.tools.files import off_loop
from workers.agent.workspace_files import MAX_FILE_BYTES, WorkspaceFiles
from workers.standalone import Standalone

_SEARCHER = Standalone(grep_process)
GREP_SECONDS = 20
_MAX_MATCHES = 2_000


class Find(Arguments):
    """Find files by a glob, such as *.py or src/**/test_*.ts, under path."""

    pattern: str = Field(max_length=500)
    path: str = "."
    offset: int = 1


class Grep(Arguments):
    """Search lines for a Python regular expression, under path, in the files that match glob."""

    pattern: str
    path: str = "."
    glob: str = Field(default="*", max_length=500)
    ignore_case: bool = False
    offset: int = 1


def search_tools(worktree: WorkspaceFiles, limit: int) -> list[Tool]:
    search = _Search(worktree, limit)
    return [declare(Find, off_loop(search.find)), declare(Grep, search.grep)]


@dataclass(frozen=True)
class _Search:
    worktree: WorkspaceFiles
    limit: int

    def find(self, call: Find) -> str:
        return page(self.names(call.path, call.pattern), call.offset, self.limit) or "No files match."

    async def grep(self, call: Grep) -> str:
        request = await off_loop(self.grep_request)(call)
        # In a process, because a regular expression can run for years and a thread cannot be stopped.
        process = await asyncio.create_subprocess_exec(
            *_SEARCHER.argv,
            cwd=self.worktree.root,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            output, _ = await process.communicate(_SEARCHER.preamble + request.encode())
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        if process.returncode:
            raise ToolError(
                f"The search did not finish in {GREP_SECONDS} s. Simplify it, or narrow the path."
            )
        result = json.loads(output)
        if "error" in result:
            raise ToolError(f"Not a valid regular expression: {result['error']}.")
        shown = page(result["matches"], call.offset, self.limit) or "No matches."
        return "\n".join([shown, *(f"[{note}]" for note in result["notes"])])

    def grep_request(self, call: Grep) -> str:
        limits = {"seconds": GREP_SECONDS, "max_matches": _MAX_MATCHES, "max_bytes": MAX_FILE_BYTES}
        names = self.names(call.path, call.glob or "*")
        return json.dumps(
            {"pattern": call.pattern, "ignore_case": call.ignore_case, "names": names, **limits}
        )

    def names(self, under: str, glob: str) -> list[str]:
        start = self.worktree.locate(under)
        if not start.exists():
            raise ToolError(f"{under} does not exist.")
        globs = _alternatives(self.worktree.with_relative_paths(glob))
        # A glob may be written from `under` or from the root.
        return [
            self.worktree.name_of(path)
            for path in self.worktree.files(start)
            if any(_matches(path.relative_to(base), g) for g in globs for base in {start, self.worktree.root})
        ]


def _alternatives(glob: str) -> list[str]:
    """`*.{js,ts}` as two globs."""
    before, _, rest = glob.partition("{")
    choices, closed, after = rest.partition("}")
    return [before + choice + after for choice in choices.split(",")] if closed else [glob]


def _matches(path: Path, glob: str) -> bool:
    if "/" not in glob:
        return fnmatchcase(path.name, glob)
    parts = path.parts
    reached = {0}  # how many parts the glob so far can have used up
    for piece in Path(glob).parts:
        if piece == "**" and reached:
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
    return len(parts) in reached
