"""Members writing their patches, and the tester its tests."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from council.strategy import Context, Leg, Member, Outcome
from strategies.common.sharing import output_of
from strategies.competing.debriefing import debriefed
from strategies.selection.selector import Selector
from strategies.selection.wording import patch_won

_WRITE_TESTS = (
    "Do not do the task. Others are doing it, and you will not see their work. Write tests that fail now "
    "and that any correct solution will pass, and change nothing else. They will be run with: {}"
)


@dataclass(frozen=True)
class Builders:
    """Has members write patches, and repair those that fail."""

    job: Context
    selector: Selector
    repairs: int

    async def build(self, members: Sequence[Member]) -> list[Leg]:
        """Each one's last leg, examined."""
        return await asyncio.gather(*(self._build(member, has_rivals=True) for member in members))

    async def first_to_pass(self) -> Outcome:
        """The first patch that needs no second look wins, and stops the others. Failing that, the best."""
        job, first = self.job, None

        async def enter(member: Member) -> Leg:
            nonlocal first
            leg = await self._build(member, has_rivals=False)
            if await self.selector.needs_no_second_look(leg):
                first = await job.remember("first-pass", leg.id)
                for key in (key for other in job.members for key in self._keys(other)):
                    await job.stop(key)
            return leg

        legs = await asyncio.gather(*map(enter, job.members))
        if winner := next((leg for leg in legs if leg.id == first), None):
            return patch_won(winner, "first-pass", "It was the first to pass verification.", reviewed=False)
        return await self.selector.select(legs)

    async def _build(self, member: Member, *, has_rivals: bool) -> Leg:
        job, selector, (first_key, *repair_keys) = self.job, self.selector, self._keys(member)
        shown = debriefed(job.debrief(), job.tree)
        leg = await job.run(
            first_key, member, instruction=selector.instruction(), shown=shown, offers="patch"
        )
        # A leg that hit a cap may still have got there, so its patch is examined like any other.
        leg = await selector.examine(leg, has_rivals=has_rivals)
        for key in repair_keys:
            result = leg.evidence.result if leg.evidence else None
            if leg.verified is not False or leg.failure or not result or not await job.extend_plan(key, 1):
                break
            shown = {"output of the verify command": output_of(result)}
            asked = "Your patch failed. Repair it."
            again = await job.run(key, member, instruction=asked, shown=shown, offers="patch", continuing=leg)
            if again.patch == leg.patch:
                break
            leg = await selector.examine(again, has_rivals=has_rivals)
        return leg

    def _keys(self, member: Member) -> list[str]:
        return [member.name, *(f"{member.name}/repair-{number}" for number in range(1, self.repairs + 1))]


async def write_tests(job: Context, tester: Member) -> Leg:
    """The tester's leg. It starts where the members do, and is shown nothing of theirs."""
    tester = tester.model_copy(update={"competes": False})
    return await job.run(tester.name, tester, instruction=_WRITE_TESTS.format(job.verify), offers="patch")
