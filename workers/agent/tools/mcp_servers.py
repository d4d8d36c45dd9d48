"""Tools from MCP servers, which start with an attempt and end with it."""

import asyncio
import hashlib
import importlib
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, TextIO

from council.config.schema import NO_SDK, McpServer
from council.errors import CouncilError
from council.paths import config_dir
from workers.agent.tool import Tool, ToolError
from workers.models.interface import ToolSpec

if TYPE_CHECKING:
    import mcp

START_SECONDS = 60
CALL_SECONDS = 300
_LONGEST_TOOL_NAME = 64  # OpenAI's limit


async def mcp_tools(
    servers: Mapping[str, McpServer], resources: AsyncExitStack, mask: Callable[[str], str]
) -> list[Tool]:
    """Start the servers and list their tools. They last until `resources` closes. `mask` hides secrets."""
    if not servers:
        return []
    try:
        await asyncio.to_thread(importlib.import_module, "mcp")
    except ImportError:
        raise CouncilError(NO_SDK) from None
    connections = []
    for name, server in servers.items():
        connections.append(_Connection(name, server, mask))
        resources.push_async_callback(connections[-1].close)
    return [tool for connection in connections for tool in await connection.tools()]


class _Connection:
    """One MCP server, held open by a task of its own.

    The SDK must be left by the task that entered it, and cancels that task if the server fails.
    """

    def __init__(self, name: str, server: McpServer, mask: Callable[[str], str]) -> None:
        self._name, self._server, self._mask = name, server, mask
        self._secrets = server.secrets(name, os.environ)
        self._tools: list[Tool] | None = None
        self._trouble = f"it did not answer in {START_SECONDS} s"
        self._started, self._closing = asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(self._serve())

    async def tools(self) -> list[Tool]:
        await self._started.wait()
        if self._tools is None:
            raise CouncilError(f"The MCP server {self._name} could not be started: {self._trouble}")
        return self._tools

    async def close(self) -> None:
        self._closing.set()
        if not self._started.is_set():
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _serve(self) -> None:
        # Its stderr could hold a secret, so it stays out of the worker's log.
        with tempfile.TemporaryFile("w+", errors="replace") as stderr:
            try:
                async with asyncio.timeout(START_SECONDS) as starting, AsyncExitStack() as stack:
                    client = await self._connect(stack, stderr)
                    self._tools = await self._list(client)
                    starting.reschedule(None)
                    self._started.set()
                    await self._closing.wait()
            except Exception as error:
                stderr.seek(0)
                cause = self._trouble if isinstance(error, TimeoutError) else _cause(error)
                self._trouble = f"{cause}. {self._mask(stderr.read(100_000))[-500:]}".strip()
            finally:
                self._started.set()

    async def _connect(self, stack: AsyncExitStack, stderr: TextIO) -> "mcp.Client":
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.oauth import BearerAuth

        server = self._server
        if server.url:
            auth = BearerAuth(self._secrets[server.api_key_env]) if server.api_key_env else None
            return await stack.enter_async_context(Client(server.url, auth=auth))
        assert server.command
        # Never in the worktree: a launcher such as npx would run what a member wrote there, unsandboxed.
        program = StdioServerParameters(
            command=os.path.expanduser(server.command),  # noqa: PTH111, ASYNC240
            args=list(server.args),
            env=self._secrets,
            cwd=config_dir(),
        )
        return await stack.enter_async_context(Client(stdio_client(program, stderr)))

    async def _list(self, client: "mcp.Client") -> list[Tool]:
        tools, cursor = [], None
        while True:
            page = await client.list_tools(cursor=cursor)
            tools += [self._tool(client, listed) for listed in page.tools]
            if not (cursor := page.next_cursor):
                return tools

    def _tool(self, client: "mcp.Client", listed: "mcp.Tool") -> Tool:
        async def call(arguments: dict[str, Any]) -> str:
            try:
                result = await client.call_tool(listed.name, arguments, read_timeout_seconds=CALL_SECONDS)
            except Exception as error:
                raise ToolError(self._mask(f"The server {self._name} failed: {_cause(error)}.")) from None
            text = await asyncio.to_thread(self._mask, _text_of(result))
            if result.is_error:
                raise ToolError(text)
            return text

        name = _tool_name(self._name, listed.name)
        return Tool(ToolSpec(name, self._mask(listed.description or ""), listed.input_schema), call)


def _tool_name(server: str, tool: str) -> str:
    """A name that every provider accepts, and that no other tool has."""
    name = f"{server}__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if plain == name and len(name) <= _LONGEST_TOOL_NAME:
        return name
    return f"{plain[: _LONGEST_TOOL_NAME - 7]}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _text_of(result: "mcp.types.CallToolResult") -> str:
    if not result.content and result.structured_content is not None:
        return result.model_dump_json(include={"structured_content"})
    parts = []
    for block in result.content:
        if block.type == "resource_link":
            parts.append(f"{block.name}: {block.uri}")
        else:
            holder = block.resource if block.type == "resource" else block
            parts.append(getattr(holder, "text", f"[{block.type} left out: only text can be shown]"))
    return "\n".join(parts)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).rstrip(".") or type(error).__name__
