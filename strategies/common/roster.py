"""Rosters that do not fit a strategy."""

from council.errors import CouncilError
from council.records.roster import Member
from council.strategy import Context, Seats


def need(seats: Seats, least: int, who: str) -> None:
    if (count := len(seats.members)) < least:
        raise CouncilError(f"This strategy takes {who}, and the roster has {count}. Change -m or --team.")


async def first_two(job: Context) -> tuple[Member, Member]:
    """A roster of one takes both seats."""
    if idle := ", ".join(member.name for member in job.members[2:]):
        await job.warn(f"This strategy has two seats, so it has no work for {idle}.")
    return job.members[0], job.members[:2][-1]
