"""Outcomes that several strategies reach in the same way."""

from collections.abc import Sequence

from council.errors import ExitCode
from council.records.failure import Failure
from council.records.project import Patch
from council.records.result import Leg
from council.strategy import Context, Outcome


def why_failed(leg: Leg) -> str:
    return f"{leg.id} failed ({leg.failure}): {leg.error}"


def stopped_by(leg: Leg, kept: Leg | None = None) -> Outcome:
    """The outcome when a leg fails that the strategy needs. `kept` is the last whole work before it."""
    reason = why_failed(leg)
    if kept := kept or (leg if leg.patch else None):
        command = "apply" if kept.patch else "show"
        reason += f"\nThe work so far is kept: `council {command} --leg {kept.id}`."
    return Outcome.undecided(reason) if leg.failure is Failure.BUDGET else Outcome.failed(reason)


def under_headings(parts: Sequence[tuple[str, str | None]]) -> str:
    return "\n\n".join(f"## {' '.join(heading.split())}\n\n{(text or '').strip()}" for heading, text in parts)


async def with_tree(job: Context, outcome: Outcome, tree: Patch, check: Leg | None = None) -> Outcome:
    """The outcome with this tree as its patch, if files changed. It is done only if that verifies.

    `check` is that command's run on this tree, if there has been one.
    """
    patch = None if tree == job.tree else tree
    if patch is not None:
        untested = "" if job.verify else " The patch is untested: no --verify command was run on it."
        outcome = outcome.model_copy(
            update={"answer": patch.text, "patch": patch, "reason": outcome.reason + untested}
        )
    only_readers = all(member == member.read_only() for member in job.members)
    if not job.verify or (patch is None and only_readers):
        return outcome
    if check is None or check.result is None:
        check = await job.command("verify", job.verify, tree)
    if check.result is None:
        return Outcome.failed(f"The work could not be verified: {check.error}", patch=patch)
    if check.result.passed:
        return outcome.model_copy(update={"verified": True})
    subject = "the files, which no member changed" if patch is None else "the patch"
    failure = f"`{job.verify}` {check.result.summary} on {subject}:\n{check.result.tail}"
    if outcome.status == "done":
        return Outcome.failed(failure, ExitCode.VERIFICATION_FAILED, patch=patch, verified=False)
    return outcome.model_copy(update={"verified": False, "reason": f"{outcome.reason} {failure}"})
