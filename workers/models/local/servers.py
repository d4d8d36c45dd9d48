"""A worker's llama.cpp servers: one for each local model, shared by all its legs."""

import asyncio
import http.client
import json
import logging
import os
import secrets
import socket
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from council.embedded.processes import Tethered, log_tail
from council.errors import CouncilError
from council.records.failure import Failure
from workers.errors import AttemptFailed
from workers.models.local.errors import UnusableModel
from workers.models.local.prepare import llama_server, prepare

SLOTS = 4
CONTEXT_PER_SLOT = 8192
LOAD_SECONDS = 600
# Given as llama.cpp's own variables, so that the user's replace them.
DEFAULTS = {
    "LLAMA_ARG_N_PARALLEL": str(SLOTS),
    "LLAMA_ARG_CTX_SIZE": str(SLOTS * CONTEXT_PER_SLOT),
    "LLAMA_ARG_CACHE_RAM": "1024",
}
INHERITED = ("PATH", "HOME", "LD_LIBRARY_PATH", "LLAMA_ARG_", "GGML_", "OMP_", "CUDA_")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LocalServer:
    url: str
    """Of its OpenAI-compatible API, ending in /v1."""
    key: str = field(repr=False)
    context: int
    calls_tools: bool


class LocalServers:
    def __init__(self) -> None:
        self._starts: dict[str, asyncio.Task[tuple[LocalServer, Tethered]]] = {}

    async def serve(self, name: str) -> LocalServer:
        """The model's server, started if it is not running. A restarted one has a new URL and key."""
        start = self._starts.get(name)
        if start is None or (start.done() and not _still_serving(start)):
            start = self._starts[name] = asyncio.create_task(_start(name))
        # One leg's cancellation must not stop a start that others are waiting for.
        server, _ = await asyncio.shield(start)
        return server

    async def close(self) -> None:
        starts, self._starts = list(self._starts.values()), {}
        for start in starts:
            start.cancel()
        for result in await asyncio.gather(*starts, return_exceptions=True):
            if isinstance(result, tuple):
                await asyncio.to_thread(result[1].kill)


def _still_serving(start: asyncio.Task[tuple[LocalServer, Tethered]]) -> bool:
    if start.cancelled() or start.exception():
        return False
    _, process = start.result()
    if not process.alive:
        process.kill()  # lets go of its tether
    return process.alive


async def _start(name: str) -> tuple[LocalServer, Tethered]:
    try:
        model = await asyncio.to_thread(prepare, name, logger.info)
        program = await asyncio.to_thread(llama_server, logger.info)
        # The log only explains a failed start, and goes with the server.
        with tempfile.NamedTemporaryFile(prefix="council-llama-", suffix=".log") as log:
            return await _launch(name, program, model, Path(log.name))
    except UnusableModel as error:
        raise AttemptFailed(Failure.UNKNOWN_MODEL, str(error)) from error
    except (CouncilError, OSError) as error:
        raise AttemptFailed(Failure.PROVIDER, str(error)) from error


async def _launch(name: str, program: Path, model: Path, log: Path) -> tuple[LocalServer, Tethered]:
    port, key = _free_port(), secrets.token_urlsafe(24)
    command = [str(program), "--model", str(model), "--host", "127.0.0.1", "--port", str(port), "--jinja"]
    inherited = {variable: value for variable, value in os.environ.items() if variable.startswith(INHERITED)}
    # The key is no argument, because other users can read those.
    process = Tethered(command, DEFAULTS | inherited | {"LLAMA_API_KEY": key}, log)
    try:
        deadline = asyncio.get_running_loop().time() + LOAD_SECONDS
        while not (properties := await asyncio.to_thread(_properties, port, key)):
            if not process.alive or asyncio.get_running_loop().time() > deadline:
                raise CouncilError(f"llama.cpp could not load local/{name}. {log_tail(log)}")
            await asyncio.sleep(0.1)
        context = properties["default_generation_settings"]["n_ctx"]
        abilities = properties.get("chat_template_caps", {})
        calls_tools = bool(abilities.get("supports_tools") and abilities.get("supports_tool_calls"))
        return LocalServer(f"http://127.0.0.1:{port}/v1", key, context, calls_tools), process
    except BaseException:
        await asyncio.to_thread(process.kill)
        raise


def _properties(port: int, key: str) -> dict[str, Any] | None:
    """None until the model is loaded. `http.client` heeds no proxy setting, which suits loopback."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        try:
            connection.request("GET", "/props", headers={"Authorization": f"Bearer {key}"})
            response = connection.getresponse()
            return dict(json.load(response)) if response.status == 200 else None
        except (OSError, http.client.HTTPException):
            return None


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
