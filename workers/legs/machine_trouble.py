"""Tells a command that the machine made fail from one that the patch did."""

import asyncio
import os
import re
import shlex
import signal
from collections.abc import Awaitable, Callable
from pathlib import Path

from council.records.failure import Failure
from council.records.leg import Ending
from council.records.project import CommandResult
from workers.errors import DISK_FULL, AttemptFailed
from workers.workspace.workspaces import OpenWorkspace

_FULL_BYTES, _FULL_INODES = 1 << 20, 16
_LOW_BYTES = 1 << 30
_NO_SPACE = "no space left on device|disk quota exceeded|database or disk is full"
_KILLED = {128 + number for number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)}


async def undisturbed(run: Callable[[], Awaitable[Ending]]) -> Ending:
    """Run a command, and once more if it failed across a sleep or died of a signal.

    A sleep breaks tests' own timeouts and connections. A command that is killed twice is at fault.
    """
    ending = await run()
    if (result := ending.result) and (_failed_asleep(result) or _was_killed(result)):
        ending = await run()
    if ending.result and _failed_asleep(ending.result):
        raise AttemptFailed(Failure.INFRASTRUCTURE, "The machine slept during each try. Replay the job.")
    return ending


async def check_disk(result: CommandResult, workspace: OpenWorkspace) -> None:
    """Raise if the command failed for want of space."""
    if result.passed:
        return
    free = await asyncio.to_thread(_free_bytes, workspace.path)
    # A runner may have freed the space again. But a test may also print these words by design.
    if free < _FULL_BYTES or (
        re.search(_NO_SPACE, result.output, re.IGNORECASE)
        and (free < _LOW_BYTES or not await _is_about_full_disks(workspace))
    ):
        raise AttemptFailed(Failure.INFRASTRUCTURE, DISK_FULL)


def _failed_asleep(result: CommandResult) -> bool:
    return result.slept and not result.passed


def _was_killed(result: CommandResult) -> bool:
    return result.exit_code in _KILLED and not result.timed_out


def _free_bytes(folder: Path) -> int:
    disk = os.statvfs(folder.parent)  # Without a sandbox, a command can remove the folder itself.
    # Some file systems count no inodes.
    return 0 if disk.f_files and disk.f_favail < _FULL_INODES else disk.f_bavail * disk.f_frsize


async def _is_about_full_disks(workspace: OpenWorkspace) -> bool:
    pattern = shlex.quote(f"ENOSPC|EDQUOT|{_NO_SPACE}")
    return (await workspace.run(f"git grep --untracked -qIiE {pattern}", 60)).passed
