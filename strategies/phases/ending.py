"""A flow's outcome, from those of its phases."""

from collections.abc import Collection, Sequence

from council.strategy import Context, Outcome
from strategies.common.endings import under_headings, with_tree
from strategies.phases.phase import Finished, combined


async def conclude(job: Context, phases: Sequence[Finished], needed: Collection[str]) -> Outcome:
    """Its patch holds the changes of the phases that passed. Only a flow that is done has an answer."""
    passed = [each for each in phases if each.phase.passed]
    tree, conflict = await combined(job, "merge", passed)
    if len(passed) < len(phases):
        outcome = _stopped([each for each in phases if not each.phase.passed])
        if conflict and conflict not in outcome.reason:
            await job.warn(conflict)
        if tree == job.tree:
            return outcome
        return (await with_tree(job, outcome, tree)).model_copy(update={"answer": None})
    if conflict:
        return Outcome.undecided(f"Every phase passed, but there is no one patch. {conflict}")

    accepted = [each.phase.id for each in phases if each.phase.status != "done"]
    reason = "Every phase passed."
    reason += f" Undecided, but approved by a person: {', '.join(accepted)}." if accepted else ""
    last = [each for each in phases if each.phase.id not in needed]
    if tree != job.tree:
        sources = [each.phase for each in phases if each.before != each.after == tree]
    else:
        sources = [each.phase for each in last]
    if len(sources) == 1:
        told = sources[0].model_dump(include={"answer", "winner", "decided_by", "reviewed", "vote"})
    else:
        told = {"answer": under_headings([(each.id, each.answer) for each in sources])}
    return await with_tree(job, Outcome.done(reason, **told), tree)


def _stopped(phases: Sequence[Finished]) -> Outcome:
    reason = " ".join(f"Phase {each.phase.id}, {each.phase.status}: {each.phase.reason}" for each in phases)
    for each in phases:
        if each.outcome.status == "failed":
            return Outcome.failed(reason, each.outcome.exit_code)
    return Outcome.undecided(reason)
