"""Members gather findings independently, and a synthesizer merges them into one answer."""

import asyncio
from typing import Annotated

from council.records.roster import Member
from council.strategy import Context, Outcome, Params, Plan, Seat, Seats, strategy
from strategies.common.anonymity import labels, shuffled
from strategies.common.endings import stopped_by
from strategies.common.sharing import SHOWN_CHARS, clipped, share_findings
from strategies.judging.arbiter import tokens_needed
from strategies.judging.choice import nothing_offered
from strategies.judging.entries import entries
from strategies.judging.peer_review import planned_reviewers, review_by_peers

MERGE = (
    "Merge these findings into one answer to the task. Keep what is well supported, whoever found it, "
    "and say where they disagree."
)


class SynthesizeParams(Params):
    synthesizer: Annotated[Member | None, Seat(0, impartial=True)] = None
    """Who merges the findings. Default: the first member without its role, on the judge's model if set."""
    peers: bool = False
    """Members first see each other's findings, once."""
    peer_review: bool = False
    """Members rank each other's findings, blind, and the synthesizer is told how."""


def plan(seats: Seats, params: SynthesizeParams) -> Plan:
    count = len(seats.members)
    reviewers = planned_reviewers(count) if params.peer_review else 0
    tokens = reviewers * tokens_needed(seats.task, count, SHOWN_CHARS)
    return Plan(members=count + 1, arbiters=reviewers, arbiter_tokens=tokens)


@strategy(SynthesizeParams, plan)
async def synthesize(job: Context, params: SynthesizeParams) -> Outcome:
    """All members gather findings, then one merges them."""
    legs = await asyncio.gather(*(job.run(member.name, member) for member in job.members))
    if params.peers:
        legs = await share_findings(job, list(zip(job.members, legs, strict=True)))
    gathered = [(member, leg) for member, leg in zip(job.members, legs, strict=True) if not leg.failure]
    if not gathered:
        await job.shrink_plan("no-synthesis", 1)
        return nothing_offered(legs, "No member found anything")

    findings = entries([[leg.as_text()] for _, leg in gathered], legs, job.members, job.tree)
    standings = {}
    if params.peer_review:
        standings = await review_by_peers(
            job, findings, [(member, leg.id) for member, leg in gathered], SHOWN_CHARS
        )
    order = dict(zip(labels(len(findings)), shuffled(findings, job.random("findings")), strict=True))
    shown = {f"findings {label}": clipped(each.text) for label, each in order.items()}
    if ranked := [
        f"{label}: {standings[each.leg]:.0%}" for label, each in order.items() if each.leg in standings
    ]:
        shown["the share of the others that peers ranked each above"] = "\n".join(ranked)

    merged = await job.run("synthesis", params.synthesizer or job.members[0], instruction=MERGE, shown=shown)
    if merged.failure:
        return stopped_by(merged)
    reason = f"It merges the findings of {len(gathered)} of {len(legs)} members."
    return Outcome.done(reason, answer=merged.text, winner=merged.id, decided_by="synthesis")
