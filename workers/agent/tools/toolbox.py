"""The tools that one member has, and the only way to call them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from council.records.transcript import ToolCall
from council.text import clip_middle
from workers.agent.assignment import Assignment
from workers.agent.tool import Tool, ToolError
from workers.agent.tools.files import file_tools
from workers.agent.tools.search import search_tools
from workers.agent.tools.shell import bash_tool
from workers.agent.tools.skills import skill_tool
from workers.agent.workspace_files import WorkspaceFiles
from workers.workspace.interface import Workspace

MAX_OUTPUT_CHARACTERS = 16_000
_MAX_ERROR_CHARACTERS = 1_000


def tools_for(assignment: Assignment, workspace: Workspace | None, context: int) -> list[Tool]:
    member = assignment.member
    limit = min(MAX_OUTPUT_CHARACTERS, context // 2)  # about a sixth of a small context
    tools = []
    if workspace is not None:
        worktree = WorkspaceFiles(workspace)
        bash = bash_tool(workspace, worktree, assignment.deadline, limit, member.bash)
        built_in = [*file_tools(worktree, limit), *search_tools(worktree, limit), bash]
        tools += [tool for tool in built_in if tool.spec.name in member.tools]
    if member.skills:
        tools.append(skill_tool(member.skills, limit))
    return tools + [_clipped(tool, limit) for tool in assignment.extra_tools]


class Toolbox:
    """Runs a model's tool calls. A wrong call becomes an error that the model reads."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self.specs = [tool.spec for tool in self._tools.values()]

    def changes_files(self, call: ToolCall) -> bool:
        return call.name in self._tools and self._tools[call.name].changes_files

    async def run(self, call: ToolCall) -> str:
        try:
            if call.name not in self._tools:
                raise ToolError(f"There is no tool {call.name!r}. Yours: {', '.join(self._tools) or 'none'}.")
            return await self._tools[call.name].run(_parse(call.arguments)) or "(no output)"
        except ToolError as error:
            return clip_middle(f"Error: {error}", _MAX_ERROR_CHARACTERS, "")


def _parse(arguments: str) -> dict[str, Any]:
    try:
        parsed = json.loads(arguments.strip() or "{}", strict=False)
        json.dumps(parsed, ensure_ascii=False).encode()  # an escape may stand for half a character
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise ToolError("The arguments must be a JSON object.")
    return parsed


def _clipped(tool: Tool, limit: int) -> Tool:
    async def run(arguments: dict[str, Any]) -> str:
        return clip_middle(await tool.run(arguments), limit, "Ask for less at a time.")

    return replace(tool, run=run)
