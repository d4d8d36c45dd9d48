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
from council.paths import cache_dir
from council.records.failure import Failure
from workers.errors import AttemptFailed, UnusableModel
from workers.models.local.prepare import llama_server, prepare

SLOTS = 4
CONTEXT_PER_SLOT = 8192
SMALL_MODEL_BYTES = 10**9
LOAD_SECONDS = 600
# Given as llama.cpp's own variables, so that the user's replace them.
DEFAULTS = {
    "LLAMA_ARG_N_PARALLEL": str(SLOTS),
    "LLAMA_ARG_CTX_SIZE": str(SLOTS * CONTEXT_PER_SLOT),
    "LLAMA_ARG_CACHE_RAM": "1024",
}
# On a CPU, requests gain nothing by running together, while in turn they share a prompt's cache.
# conda-forge's x86-64 build has no instructions for 16-bit floats, and spinning threads starve tests.
FETCHED_BUILD_DEFAULTS = DEFAULTS | {
    "LLAMA_ARG_N_PARALLEL": "1",
    "LLAMA_ARG_CTX_SIZE": str(CONTEXT_PER_SLOT),
    "LLAMA_ARG_FLASH_ATTN": "off",
    "LLAMA_ARG_CACHE_TYPE_K": "f32",
    "LLAMA_ARG_CACHE_TYPE_V": "f32",
    "OMP_WAIT_POLICY": "passive",
}
INHERITED = ("PATH", "HOME", "LD_LIBRARY_PATH", "LLAMA_ARG_", "GGML_", "OMP_", "CUDA_")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LocalServer:
    """How to reach one running server, and what its model can do."""

    url: str
    """Of its OpenAI-compatible API, ending in /v1."""
    key: str = field(repr=False)
    context: int
    calls_tools: bool
    small: bool
    """Its model is small enough to lose the thread and write on until it is stopped."""
    slots: asyncio.Semaphore
    """Requests wait here, because in the server's own queue they would seem silent."""


class LocalServers:
    """Starts a server when a model is first needed."""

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
        model = await asyncio.to_thread(prepare, name, log.info)
        program = await asyncio.to_thread(llama_server, log.info)
        # The log only explains a failed start, and goes with the server.
        with tempfile.NamedTemporaryFile(prefix="council-llama-", suffix=".log") as output:
            return await _launch(name, program, model, Path(output.name))
    except UnusableModel as error:
        raise AttemptFailed(Failure.UNKNOWN_MODEL, str(error)) from error
    except (CouncilError, OSError) as error:
        raise AttemptFailed(Failure.PROVIDER, str(error)) from error


async def _launch(name: str, program: Path, model: Path, output: Path) -> tuple[LocalServer, Tethered]:
    port, key = _free_port(), secrets.token_urlsafe(24)
    command = [str(program), "--model", str(model), "--host", "127.0.0.1", "--port", str(port), "--jinja"]
    inherited = {variable: value for variable, value in os.environ.items() if variable.startswith(INHERITED)}
    defaults = FETCHED_BUILD_DEFAULTS if program.is_relative_to(cache_dir()) else DEFAULTS
    # The key is no argument, because other users can read those.
    process = Tethered(command, defaults | inherited | {"LLAMA_API_KEY": key}, output)
    try:
        deadline = asyncio.get_running_loop().time() + LOAD_SECONDS
        while not (properties := await asyncio.to_thread(_properties, port, key)):
            if not process.alive or asyncio.get_running_loop().time() > deadline:
                raise CouncilError(f"llama.cpp could not load local/{name}. {log_tail(output)}")
            await asyncio.sleep(0.1)
        return _describe(f"http://127.0.0.1:{port}/v1", key, model, properties), process
    except BaseException:
        await asyncio.to_thread(process.kill)
        raise


def _describe(url: str, key: str, model: Path, properties: dict[str, Any]) -> LocalServer:
    abilities = properties.get("chat_template_caps", {})
    calls_tools = bool(abilities.get("supports_tools") and abilities.get("supports_tool_calls"))
    is_split = "-00001-of-" in model.name
    return LocalServer(
        url,
        key,
        context=properties["default_generation_settings"]["n_ctx"],
        calls_tools=calls_tools,
        # A model that calls tools may also think, which takes room.
        small=not calls_tools and not is_split and model.stat().st_size < SMALL_MODEL_BYTES,
        slots=asyncio.Semaphore(properties.get("total_slots", 1)),
    )


def _properties(port: int, key: str) -> dict[str, Any] | None:
    """The server's `/props`, or None until the model is loaded. `http.client` heeds no proxy setting."""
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
