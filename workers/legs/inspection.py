"""An arbiter's read-only tools: a candidate's whole text, and the files of its tree."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from council.records.ballot import Candidate
from strategies.judging import ballot
from workers.agent.loop import Tool, ToolError
from workers.agent.tools.files import file_tools
from workers.agent.tools.search import search_tools
from workers.agent.workspace_files import WorkspaceFiles
from workers.models.interface import ToolSpec
from workers.workspace.interface import Workspace

PAGE_CHARACTERS = 12_000
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_TREE_TOOLS = {
    "read": ("Read a file as a candidate left it.", {"path": _TEXT, "offset": _NUMBER, "limit": _NUMBER}),
    "grep": ("Search a candidate's files for a regular expression.", {"pattern": _TEXT, "path": _TEXT}),
    "ls": ("List a folder as a candidate left it.", {"path": _TEXT}),
}


def inspection_tools(
    by_label: Mapping[str, ballot.Entry], tree_of: Callable[[Candidate], Awaitable[Workspace]]
) -> list[Tool]:
    def chosen(arguments: dict[str, Any]) -> ballot.Entry:
        label = str(arguments.pop("candidate", "")).strip().upper()
        if label not in by_label:
            raise ToolError(f"`candidate` must be one of {', '.join(by_label)}.")
        return by_label[label]

    async def open_whole(arguments: dict[str, Any]) -> str:
        text, start = chosen(arguments).body, arguments.get("offset") or 0
        if not isinstance(start, int) or start < 0:
            raise ToolError("`offset` counts characters from 0.")
        end = start + PAGE_CHARACTERS
        return text[start:end] + (f"\n[There is more from offset {end}.]" if end < len(text) else "")

    def in_tree(name: str) -> Callable[[dict[str, Any]], Awaitable[str]]:
        async def run(arguments: dict[str, Any]) -> str:
            files = WorkspaceFiles(await tree_of(chosen(arguments).candidate))
            tools = [*file_tools(files, PAGE_CHARACTERS), *search_tools(files, PAGE_CHARACTERS)]
            return ballot.escape(await next(tool for tool in tools if tool.spec.name == name).run(arguments))

        return run

    tools = [
        Tool(
            _spec("open", "Read a clipped candidate in full, from a character offset.", {"offset": _NUMBER}),
            open_whole,
        )
    ]
    if any(each.candidate.patch for each in by_label.values()):
        tools += [Tool(_spec(name, *about), in_tree(name)) for name, about in _TREE_TOOLS.items()]
    return tools


def _spec(name: str, description: str, properties: dict[str, Any]) -> ToolSpec:
    schema = {"type": "object", "properties": {"candidate": _TEXT, **properties}, "required": ["candidate"]}
    return ToolSpec(name, f"{description} `candidate` is its label.", schema)
