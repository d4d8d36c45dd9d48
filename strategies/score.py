"""Run one command on each of several patches, and ask no model. `council eval` scores candidates with it."""

import asyncio

from council.errors import CouncilError
from council.records.project import Overlay, Patch
from council.strategy import Context, Leg, Outcome, Params, Plan, Seats, strategy


class ScoreParams(Params):
    command: str = ""
    """What to run on each patch."""
    patches: dict[str, Patch] = {}
    """By the id that each one's command leg gets."""
    hidden: Patch | None = None
    overlaid: dict[str, tuple[str, ...]] = {}
    """By the same ids: the paths to take from the snapshot plus `hidden`."""


def plan(seats: Seats, params: ScoreParams) -> Plan:
    if seats.members:
        raise CouncilError("score has no members: its jobs are started by `council eval`. Use that.")
    return Plan(members=0)


@strategy(ScoreParams, plan, code="always")
async def score(job: Context, params: ScoreParams) -> Outcome:
    """Runs a hidden check for `council eval`."""

    async def check(key: str, patch: Patch) -> Leg:
        if params.hidden is None:
            return await job.command(key, params.command, patch)
        overlay = Overlay(source=params.hidden, paths=params.overlaid[key])
        return await job.command(key, params.command, patch, overlays=[overlay], report=True)

    legs = await asyncio.gather(*(check(key, patch) for key, patch in params.patches.items()))
    passed = sum(leg.result.passed for leg in legs if leg.result)
    return Outcome.done(f"{passed} of {len(legs)} passed.")
