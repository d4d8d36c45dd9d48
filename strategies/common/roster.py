"""Fitting a roster to a strategy's seats."""

from council.errors import CouncilError
from council.records.roster import Member
from council.strategy import Context, Seats


def need(seats: Seats, least: int, who: str) -> None:
    """Refuse a roster of fewer than `least` members. `who` words the need for the error."""
    if (count := len(seats.members)) < least:
        raise CouncilError(f"This strategy takes {who}, and the roster has {count}. Change -m or --team.")


async def first_two(job: Context) -> tuple[Member, Member]:
    """The members for a strategy with two seats. A roster of one takes both."""
    if idle := ", ".join(member.name for member in job.members[2:]):
        await job.warn(f"This strategy has two seats, so it has no work for {idle}.")
    return job.members[0], job.members[:2][-1]
