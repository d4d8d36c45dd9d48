"""Runs a program under a subreaper, so that nothing it starts is left behind."""

import ast
import asyncio
import marshal
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from council.records.failure import Failure
from council.records.project import CommandResult
from workers.errors import AttemptFailed
from workers.shell import subreaper as subreaper_program
from workers.standalone import Standalone

OUTPUT_LIMIT = 100_000
"""Bytes of a command's output that are kept: half from its start, half from its end."""

_SUBREAPER = Standalone(subreaper_program)
_COPY_TIMEOUT = 1800


async def run_process(
    argv: Sequence[str],
    *,
    environment: Mapping[str, str],
    directory: Path,
    timeout: float,
    on_start: Callable[[int], None] | None = None,
) -> CommandResult:
    """Run a program to its end.

    `argv[0]` is an absolute path. `on_start` is given the id of the process tree's root.
    """
    request = {
        "argv": list(argv),
        "environment": dict(environment),
        "directory": str(directory),
        "timeout": timeout,
        "output_limit": OUTPUT_LIMIT,
    }
    # In a session of its own, the subreaper survives a signal to the worker's process group.
    subreaper = await asyncio.create_subprocess_exec(
        *_SUBREAPER.argv,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
        start_new_session=True,
    )
    assert subreaper.stdin
    assert subreaper.stdout
    try:
        if on_start:
            on_start(subreaper.pid)
        subreaper.stdin.write(_SUBREAPER.preamble + marshal.dumps(request))
        report = await subreaper.stdout.read()
    finally:
        subreaper.stdin.close()
        await subreaper.stdout.read()
        await subreaper.wait()
    if subreaper.returncode or not report:
        cause = report.decode(errors="replace").strip().rpartition("\n")[2] or "its subreaper was killed"
        raise AttemptFailed(Failure.INFRASTRUCTURE, f"The worker could not run a command: {cause}")
    return CommandResult.model_validate(ast.literal_eval(report.decode()))


async def copy(source: Path, target: Path) -> None:
    """Copy with `cp`, which can be cancelled, and shares blocks where the file system can."""
    await asyncio.to_thread(target.parent.mkdir, parents=True, exist_ok=True)
    flags = "-RPpc" if sys.platform == "darwin" else "-RPp"
    argv = ["/bin/cp", flags, str(source), str(target)]
    result = await run_process(argv, environment={}, directory=Path("/"), timeout=_COPY_TIMEOUT)
    if not result.passed:
        cause = result.output.partition("\n")[0] or "it took too long"
        raise AttemptFailed(Failure.INFRASTRUCTURE, f"The worker could not copy {source}: {cause}")
