"""Running each finding's command, on the change and on the base."""

import asyncio
import hashlib
from collections.abc import Sequence

from council.records.project import CommandResult
from council.records.review import SEVERITIES, Finding, Reproduction
from council.runner_output import excerpt
from council.strategy import Context
from strategies.reviewing.findings import with_runs

MOST_COMMANDS = 100
_COMMAND_CHARS = 20_000
_KEPT_CHARS = 3000


async def reproduce(job: Context, findings: Sequence[Finding]) -> list[Finding]:
    """The findings with their commands' results. A command that several give is run once."""
    standing = sorted(
        (each for each in findings if each.excerpt), key=lambda each: SEVERITIES.index(each.severity)
    )
    given = dict.fromkeys(run.command for each in standing for run in each.reproductions)
    commands = [each for each in given if len(each) <= _COMMAND_CHARS and "\0" not in each][:MOST_COMMANDS]
    if unrun := len(given) - len(commands):
        await job.warn(
            f"{unrun} of the reproductions were not run: the limits are {MOST_COMMANDS} commands, of "
            f"{_COMMAND_CHARS:,} characters of text each."
        )
    runs = dict(zip(commands, await asyncio.gather(*(_run(job, each) for each in commands)), strict=True))
    return [with_runs(each, [runs.get(run.command, run) for run in each.reproductions]) for each in findings]


async def _run(job: Context, command: str) -> Reproduction:
    # Named by the command, so that a replay with further findings has these results already.
    key = f"reproduce/{hashlib.sha256(command.encode()).hexdigest()[:8]}"

    async def result(side: str) -> CommandResult | None:
        leg = await job.command(f"{key}/{side}", command, on_base=side == "base")
        if leg.result is None:
            await job.warn(f"A reproduction could not be run on the {side}: {leg.error}")
            return None
        return leg.result.model_copy(update={"output": excerpt(leg.result.output, _KEPT_CHARS)})

    on_change, on_base = await asyncio.gather(result("change"), result("base"))
    return Reproduction(command=command, on_change=on_change, on_base=on_base)
