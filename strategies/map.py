"""A task split into items, which are done in parallel and merged."""

import asyncio
from typing import Any, cast

from pydantic import Field

from council.records.result import Leg
from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from strategies.common.endings import stopped_by, under_headings, with_tree
from strategies.common.roster import first_two
from strategies.common.sharing import share_findings
from strategies.judging.choice import nothing_offered

ITEMS: dict[str, Any] = {"type": "array", "minItems": 1, "items": {"type": "string", "pattern": r"\S"}}
SPLIT = "Do not do the task. Split it into independent items, each of which one member can do alone."
EACH = "Do this one item of the task. Other members do the rest, so leave those alone."


class MapParams(Params):
    max_items: int | None = Field(None, ge=1)
    """The most items to do. It is never more than the children left."""
    peers: bool = False
    """Each item's member then sees the others' findings, once."""


def plan(seats: Seats, params: MapParams) -> Plan:
    return Plan(members=2)


@strategy(MapParams, plan, code="if-repository")
async def map_items(job: Context, params: MapParams) -> Outcome:
    """The first member splits the task into items; the second does each, in parallel."""
    splitter, worker = await first_two(job)
    split = await job.run("split", splitter.read_only(), instruction=SPLIT, contract=ITEMS)
    if split.failure:
        await job.shrink_plan("no-items", 1)
        return stopped_by(split)
    found = cast(list[str], split.data)
    wanted = found[: params.max_items]
    items = wanted[: 1 + await job.extend_plan("items", len(wanted) - 1)]
    reason = f"{len(items)} of {len(found)} items were taken up."
    if len(items) < len(found):
        cap = "the children left" if len(items) < len(wanted) else "max_items"
        await job.warn(reason := f"The {len(found)} items were clamped to {len(items)} by {cap}.")

    legs: list[Leg] = await asyncio.gather(
        *(
            job.run(f"item-{n}", worker, instruction=EACH, shown={"item": item})
            for n, item in enumerate(items, 1)
        )
    )
    if params.peers:
        legs = await share_findings(job, [(worker, leg) for leg in legs])
    if not (done := [(item, leg) for item, leg in zip(items, legs, strict=True) if not leg.failure]):
        return nothing_offered(legs, "No item was done")

    merged = await job.merge("merge", {leg.id: leg.patch for _, leg in done})
    gaps = [f"{leg.id} failed ({leg.failure})." for leg in legs if leg.failure]
    gaps += [
        f"{leg} conflicts in {', '.join(files)}, and is left out." for leg, files in merged.conflicts.items()
    ]
    ending = Outcome.undecided if gaps or len(items) < len(wanted) else Outcome.done
    outcome = ending(
        " ".join([reason, *gaps]), answer=under_headings([(item, leg.text) for item, leg in done])
    )
    return await with_tree(job, outcome, merged.patch)
