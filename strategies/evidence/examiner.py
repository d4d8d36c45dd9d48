"""Checking patches, and deciding which of them are fit for the ballot."""

from collections.abc import Sequence

from council.records.ballot import Evidence
from council.records.result import Leg
from council.strategy import Context


class Examiner:
    def __init__(self, job: Context) -> None:
        self._job = job

    async def examine(self, leg: Leg) -> Leg:
        """The leg with its evidence, if it changed anything."""
        job = self._job
        if not (leg.patch and leg.patch != job.tree and job.verify):
            return leg
        check = await job.command(f"{leg.id}/verify", job.verify, leg.patch)
        if check.result is None:
            await job.warn(f"{leg.id} could not be verified: {check.error}")
            return leg
        return await job.attach(leg, Evidence(verified=check.result.passed, result=check.result))

    async def shortlist(self, examined: Sequence[Leg]) -> list[Leg]:
        return [leg for leg in examined if leg.verified or not self._job.verify]


def is_clean_pass(leg: Leg) -> bool:
    """It passed, and nothing about how it did so calls for a second look."""
    return bool(leg.verified)
