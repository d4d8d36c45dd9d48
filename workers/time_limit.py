"""How long an attempt may work: its own cap, or less if the job's deadline is near."""

from typing import NamedTuple

from council.records.job import JobSpec
from council.store.stored_leg import StoredLeg
from council.strategy.baseline import BASE
from workers.errors import LATE
from workers.services import Services

_JUDGING_SECONDS = 300
_VERIFY_RUNS = 3
"""One after another: the patch, its changes to the checks, and its rivals' tests."""
_ENDING_SECONDS = 5


class TimeLimit(NamedTuple):
    """The time that an attempt has, and the error that it gets when that runs out."""

    seconds: float
    """From now."""
    error: str


async def time_limit(services: Services, spec: JobSpec, leg: StoredLeg) -> TimeLimit:
    minutes, member = spec.limits.leg_minutes, leg.request.member
    own = TimeLimit(minutes * 60 - leg.seconds, f"It reached its cap of {minutes:g} minutes (`leg_minutes`).")
    if not (spec.limits.deadline and member):
        return own
    on_roster = any(each.name == member.name for each in spec.members)
    if leg.request.kind == "member" and (member.writes or on_roster):
        kept = await time_in_hand(services, spec)
    else:  # If a judge is too slow, a patch that needs none can still win.
        kept = min(_ENDING_SECONDS, spec.limits.deadline / 20)
    left = await services.call_store(services.store.jobs.seconds_left, spec.id) or 0
    return min(own, TimeLimit(left - kept, LATE))


async def time_in_hand(services: Services, spec: JobSpec) -> float:
    """The seconds before the deadline at which members stop, so that their work is verified and judged."""
    deadline = spec.limits.deadline or 0
    if not (spec.verify or spec.judges or spec.task_file):
        return 0
    base = await services.call_store(services.store.legs.finished, spec.id, BASE) if spec.verify else None
    judging, verifying = min(deadline / 4, _JUDGING_SECONDS), 0.0
    if base and (result := base.view().result):
        # A run that fails may stop at its first error, long before one that passes would end.
        verifying = max(_VERIFY_RUNS * result.seconds, 0 if result.passed else judging)
    return min(deadline / 2, judging + verifying)
