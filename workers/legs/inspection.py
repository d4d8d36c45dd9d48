"""An arbiter's tools: a candidate's whole text, the files of its tree and, if it may run code, `bash`."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from council.records.ballot import Candidate
from council.records.project import Patch
from council.records.roster import READ_TOOLS
from strategies.judging import ballot
from strategies.judging.arbiter import Reading
from workers.agent.tool import Tool, ToolError
from workers.agent.tools.files import file_tools
from workers.agent.tools.search import search_tools
from workers.agent.workspace_files import WorkspaceFiles
from workers.legs.experiments import REQUEST, REVIEW_REQUEST, Experiments
from workers.models.interface import ToolSpec
from workers.workspace.interface import Workspace

PAGE_CHARACTERS = 12_000
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_TREE_TOOLS = {
    "read": ("Read a file as a candidate left it.", {"path": _TEXT, "offset": _NUMBER, "limit": _NUMBER}),
    "grep": ("Search a candidate's files for a regular expression.", {"pattern": _TEXT, "path": _TEXT}),
    "ls": ("List a folder as a candidate left it.", {"path": _TEXT}),
}


class JudgesTools:
    """The tools of one arbiter's leg, whose readings share the trees that they open."""

    def __init__(
        self,
        open_tree: Callable[[Patch], Awaitable[Workspace]],
        experiments: Experiments | None,
        *,
        is_review: bool,
    ) -> None:
        self._open_tree, self._experiments, self._is_review = open_tree, experiments, is_review
        self._trees: dict[Patch, Workspace] = {}
        self._opening = asyncio.Lock()

    async def for_reading(self, reading: Reading, *, runs_code: bool) -> tuple[list[Tool], str]:
        """Its tools, and its prompt with the request to use them."""
        if not reading.inspectable:
            return [], reading.prompt
        if self._is_review:
            tools = _reading_tools(await self._tree(Patch()))
        else:
            tools = _by_candidate(reading.inspectable, lambda each: self._tree(each.patch or Patch()))
        if not (self._experiments and runs_code):
            return tools, reading.prompt
        if self._is_review:
            return [*tools, self._experiments.tool_for_review()], f"{reading.prompt}\n\n{REVIEW_REQUEST}"
        return [*tools, self._experiments.tool(reading.inspectable)], f"{reading.prompt}\n\n{REQUEST}"

    async def _tree(self, patch: Patch) -> Workspace:
        async with self._opening:
            if patch not in self._trees:
                self._trees[patch] = await self._open_tree(patch)
        return self._trees[patch]


def _by_candidate(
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
            tools = _reading_tools(await tree_of(chosen(arguments).candidate))
            return await next(tool for tool in tools if tool.spec.name == name).run(arguments)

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


def _reading_tools(tree: Workspace) -> list[Tool]:
    """The read-only tools for one tree. What they show cannot pass for a part of the ballot."""

    def escaped(tool: Tool) -> Tool:
        async def run(arguments: dict[str, Any]) -> str:
            return ballot.escape(await tool.run(arguments))

        return replace(tool, run=run)

    files = WorkspaceFiles(tree)
    tools = [*file_tools(files, PAGE_CHARACTERS), *search_tools(files, PAGE_CHARACTERS)]
    return [escaped(tool) for tool in tools if tool.spec.name in READ_TOOLS]


def _spec(name: str, description: str, properties: dict[str, Any]) -> ToolSpec:
    schema = {"type": "object", "properties": {"candidate": _TEXT, **properties}, "required": ["candidate"]}
    return ToolSpec(name, f"{description} `candidate` is its label.", schema)
