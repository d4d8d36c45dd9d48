"""Showing members each other's work, without showing whose it is."""

import asyncio
from collections.abc import Callable, Sequence

from council.records.project import CommandResult, Patch
from council.records.result import Leg
from council.records.roster import Member
from council.strategy import Context
from council.text import clip_end
from strategies.common.anonymity import labels, name_masker, shuffled

SHOWN_CHARS = 24_000
_OUTPUT_CHARS = 8000


def clipped(text: str) -> str:
    """As much of one piece of work as a member is shown."""
    return clip_end(text, SHOWN_CHARS)


def output_of(result: CommandResult) -> str:
    """As much of a command's output as a member is shown. Runners say what went wrong at the end."""
    return result.output[-_OUTPUT_CHARS:]


def roster_masker(job: Context, legs: Sequence[Leg], also: Sequence[str] = ()) -> Callable[[str], str]:
    """Masks the roster's names and models, the models that these legs ran on, and the names in `also`."""
    models = [model for member in job.members for model in member.models]
    models += [attempt.model for leg in legs for attempt in leg.attempts]
    names = [name for member in job.members for name in (member.name, member.harness) if name]
    return name_masker(models, [*names, *also])


def unsigned(job: Context, leg: Leg, *, persona: bool = False) -> str:
    """A reply without the roster's names. With `persona`, nor that of an agent which has one seat only."""
    also = []
    if persona and leg.member and [member.agent for member in job.members].count(leg.member) == 1:
        also.append(leg.member)
    return clipped(roster_masker(job, [leg], also)(leg.text or ""))


def anonymised(
    job: Context, key: str, legs: Sequence[Leg], noun: str, *, persona: bool = False
) -> dict[str, str]:
    """Their replies for `shown`, shuffled, under neutral titles."""
    order = shuffled(legs, job.random(key))
    return {
        f"{noun} {label}": unsigned(job, leg, persona=persona)
        for label, leg in zip(labels(len(order)), order, strict=True)
    }


def work_of(leg: Leg, title: str, before: Patch) -> dict[str, str]:
    """A leg's whole reply for `shown`, with the diff if it changed any file."""
    shown = {title: leg.text or ""}
    if leg.patch != before:
        shown["the changes so far, already in your files"] = clipped(leg.patch.readable)
    return shown


async def share_findings(job: Context, work: Sequence[tuple[Member, Leg]]) -> list[Leg]:
    """One round in which each member sees the others' replies and may revise its own."""
    good = [leg for _, leg in work if not leg.failure]
    if len(good) < 2 or not await job.extend_plan("peers", len(good), at_least=len(good)):
        await job.warn(
            "Findings were not shared: that takes two members that finished, and a child for each."
        )
        return [leg for _, leg in work]

    async def revise(member: Member, leg: Leg) -> Leg:
        if leg.failure:
            return leg
        key = f"{leg.id}/with-peers"
        shown = anonymised(job, key, [other for other in good if other is not leg], "findings")
        instruction = (
            "These are your peers' findings. Use what bears on your own part, and give your full reply again."
        )
        revised = await job.run(key, member, instruction=instruction, shown=shown, continuing=leg)
        return leg if revised.failure else revised

    return await asyncio.gather(*(revise(member, leg) for member, leg in work))
