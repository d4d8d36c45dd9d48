"""`bash`. The sandbox and the process tree are the workspace's job."""

import asyncio

from pydantic import Field

from council.records.roster import BashRules
from council.text import clip_middle
from workers import clock
from workers.agent.tool import Arguments, Tool, ToolError, declare
from workers.agent.workspace_files import WorkspaceFiles
from workers.workspace.interface import Workspace

# Linux refuses a single argument of 128 KiB.
_MAX_COMMAND_BYTES = 100_000


class Bash(Arguments):
    """Run a command in a fresh shell at the repository root, with no stdin. Background processes end
    with it. timeout: seconds, 120 by default."""

    command: str = Field(min_length=1)
    timeout: float = Field(default=120, gt=0)


def bash_tool(
    workspace: Workspace, worktree: WorkspaceFiles, deadline: float, limit: int, rules: BashRules | None
) -> Tool:
    async def bash(call: Bash) -> str:
        if "\0" in call.command:
            raise ToolError("A command cannot hold a NUL.")
        if len(call.command.encode()) > _MAX_COMMAND_BYTES:
            raise ToolError(f"The command is over {_MAX_COMMAND_BYTES:,} bytes. Split it up.")
        if rules:
            from workers.agent.tools.bash_rules import check_command  # Few members need the parser.

            await asyncio.to_thread(check_command, call.command, rules)
        timeout = min(call.timeout, max(1.0, deadline - clock.now()))
        result = await workspace.run(call.command, timeout)
        output = worktree.with_relative_paths(result.output).rstrip("\n")
        output = clip_middle(output, limit, "To see them, filter the output with grep, head or tail.")
        if result.timed_out:
            return f"{output}\n[Stopped at its timeout of {timeout:.0f} s.]".lstrip("\n")
        return f"{output}\n[Exit code {result.exit_code}.]".lstrip("\n")

    return declare(Bash, bash, changes_files=True)
