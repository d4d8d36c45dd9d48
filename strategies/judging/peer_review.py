"""Members rank each other's candidates blind, their own left out."""

import asyncio
from collections.abc import Sequence

from council.records.ballot import Candidate
from council.records.roster import Member
from council.strategy import Context
from strategies.judging.panel import standings


def planned_reviewers(members: int) -> int:
    """How many members can review their peers. Each needs two others to compare."""
    return members if members > 2 else 0


async def review_by_peers(
    job: Context, candidates: Sequence[Candidate], own: Sequence[tuple[Member, str]], chars: int
) -> dict[str, float]:
    """Each candidate's standing, 0 to 1. `own` has each reviewer, and the candidate that it is behind."""
    # An agent on a login of its own has no model that council could ask.
    offered = [(member, [c for c in candidates if c.leg != leg]) for member, leg in own if member.metered]
    ballots = [(member, others) for member, others in offered if len(others) > 1]
    await job.shrink_plan("unreviewed", arbiters=planned_reviewers(len(job.members)) - len(ballots))
    reviews = await asyncio.gather(
        *(
            job.arbitrate(
                f"{member.name}/peer-review", _as_reviewer(member), others, chars=chars, may_refuse=True
            )
            for member, others in ballots
        )
    )
    if not reviews:
        await job.warn("There was no peer review: it takes three different candidates, and a metered member.")
    return standings(each for review in reviews if review.verdict for each in review.verdict.judgments)


def with_standing(candidate: Candidate, standing: float | None) -> Candidate:
    if standing is None:
        return candidate
    fact = f"Reading blind, the other members placed it above {standing:.0%} of its rivals."
    findings = candidate.findings | {"peers": round(standing, 2)}
    return candidate.model_copy(update={"facts": (*candidate.facts, fact), "findings": findings})


def _as_reviewer(member: Member) -> Member:
    prompt = "You review anonymous candidates on their merits alone, and rank them all."
    return member.model_copy(update={"prompt": prompt, "tools": (), "skills": (), "harness": None})
