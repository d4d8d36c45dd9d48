"""Outcomes that several strategies reach in the same way."""

from collections.abc import Sequence

from council.errors import ExitCode
from council.records.failure import Failure
from council.records.project import Patch
from council.records.result import Leg
from council.strategy import Context, Outcome


def stopped_by(leg: Leg) -> Outcome:
    """For a leg that the strategy cannot do without."""
    reason = f"{leg.id} failed ({leg.failure}): {leg.error}"
    return Outcome.undecided(reason) if leg.failure is Failure.BUDGET else Outcome.failed(reason)


def under_headings(parts: Sequence[tuple[str, str | None]]) -> str:
    return "\n\n".join(f"## {' '.join(heading.split())}\n\n{(text or '').strip()}" for heading, text in parts)


async def with_tree(job: Context, outcome: Outcome, tree: Patch) -> Outcome:
    """If files changed, the answer is the patch, and is done only if it passes the verify command."""
    if tree == job.tree:
        return outcome
    outcome = outcome.model_copy(update={"answer": tree.text, "patch": tree})
    if not job.verify:
        return outcome.model_copy(
            update={"reason": f"{outcome.reason} The patch is untested: no --verify was given."}
        )
    check = await job.command("verify", job.verify, tree)
    if check.result is None:
        return Outcome.failed(f"The patch could not be verified: {check.error}", patch=tree)
    if check.result.passed or outcome.status != "done":
        return outcome.model_copy(update={"verified": check.result.passed})
    reason = f"`{job.verify}` {check.result.summary} on the patch:\n{check.result.tail}"
    return Outcome.failed(reason, ExitCode.VERIFICATION_FAILED, patch=tree, verified=False)
