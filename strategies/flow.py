import asyncio

from council.records.phase import Phase
from council.strategy import Context, Outcome, Params, Plan, Seats, strategy
from council.strategy.definition import find
from strategies.phases.ending import conclude
from strategies.phases.phase import Finished, PhaseSpec, run_phase


class FlowParams(Params):
    phases: tuple[PhaseSpec, ...]
    """Read from the file that `council flow` is given."""


def plan(seats: Seats, params: FlowParams) -> Plan:
    plans = []
    for phase in params.phases:
        its = find(phase.strategy)
        seated = Seats(seats.task, phase.members, phase.judges, seats.verify if phase.verify else None)
        plans.append(its.plan(seated, its.parse(phase.params)))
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
