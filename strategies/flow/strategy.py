"""The `flow` strategy: its plan, its phases in turn, and its outcome."""

import asyncio
from collections.abc import Collection, Sequence

from council.records.phase import Phase
from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from council.strategy.definition import find
from strategies.common.endings import under_headings, with_tree
from strategies.flow.phase import Finished, PhaseSpec, combined, run_phase


class FlowParams(Params):
    _can_be_nested = False
    phases: tuple[PhaseSpec, ...]
    """Read from the file that `council flow` is given."""


def plan(seats: Seats, params: FlowParams) -> Plan:
    plans = [phase.plan(seats.task, seats.verify) for phase in params.phases]
    return Plan(**{name: sum(getattr(each, name) for each in plans) for name in Plan.model_fields})


@strategy(FlowParams, plan, code="if-repository")
async def flow(job: Context, params: FlowParams) -> Outcome:
    """Phases, each a strategy with its own roster, run as soon as those that they need have passed."""
    strategies = {spec.id: await asyncio.to_thread(find, spec.strategy) for spec in params.phases}

    async def in_turn(place: int, spec: PhaseSpec) -> Finished:
        await job.report(phase := Phase(id=spec.id, place=place, strategy=spec.strategy))
        upstream = [await tasks[name] for name in spec.upstream]
        finished = await run_phase(job, phase, spec, strategies[spec.id], upstream)
        await job.report(finished.phase)
        return finished

    tasks = {spec.id: asyncio.create_task(in_turn(place, spec)) for place, spec in enumerate(params.phases)}
    needed = {name for spec in params.phases for name in spec.needs}
    return await conclude(job, await asyncio.gather(*tasks.values()), needed)


async def conclude(job: Context, phases: Sequence[Finished], needed: Collection[str]) -> Outcome:
    """A flow's outcome. Its patch holds the phases that passed, and it has an answer only if done."""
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
