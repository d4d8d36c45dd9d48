"""A new job that reuses a finished one's good legs and goes on with those that stopped early."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

from council.config.schema import Settings
from council.config.settings import load_settings
from council.errors import CouncilError, ExitCode
from council.producer.drafts.caps import priced
from council.producer.drafts.flows import rejudged
from council.producer.drafts.harnesses import check_runnable
from council.producer.drafts.seating import in_place_of, seat_judges, without_stale_weights
from council.producer.identity import new_job_id, origin_of
from council.producer.producer import Draft, Producer
from council.records.base import FORMAT
from council.records.job import JobSpec, Replay
from council.records.result import Job, Leg
from council.records.retention import strictest
from council.repo.locate import find_root
from council.routing.chains import chain_of
from council.strategy.definition import Seats, find


def draft_replay(
    producer: Producer,
    job_id: str,
    *,
    legs: Sequence[str] = (),
    model: str | None = None,
    judge: Sequence[str] = (),
    budget_tokens: int | None = None,
    budget_usd: float | str | None = None,
    max_retention: str | None = None,
    fresh: bool = False,
) -> Draft:
    job, spec = producer.store.jobs.get(job_id), producer.store.jobs.spec(job_id)
    if not job.finished:
        raise CouncilError(f"Job {job.id} is still {job.status}. Wait for it, or cancel it, first.")
    strategy = find(spec.strategy)
    if judge and not spec.judges:
        raise CouncilError(f"--judge: job {job.id} had no judge.")
    budgets = {"budget_tokens": budget_tokens, "budget_usd": budget_usd}
    settings = _settings(producer, spec, budgets, max_retention)
    chain = _main_chain(producer, spec, model, settings)
    policy = producer.policy(settings)
    main = next(iter(policy.permitted(chain)), None)

    if chain and not main and (model or not judge):
        policy.require(chain)

    job, sources = _with_unreached_legs(producer, job)
    failed = _stopped_early(job, legs)
    # With --judge alone and no main model, members stay as they are.
    failed = [leg for leg in failed if main or legs or not judge or leg.kind != "member"]
    again = {leg.id: main if _moves_to_main(leg, named=bool(model)) else None for leg in failed}
    resumed = {leg.id for leg in failed if leg.can_go_on and not fresh}
    anew: list[str] = []
    if judge:
        # Peer reviews are arbiters' legs too, but no judge's, and are paid for already.
        seats = {each.name.rpartition("/")[2] for each in spec.judges}
        anew = [leg.id for leg in job.legs if leg.kind == "arbiter" and leg.id.rpartition("/")[2] in seats]
        anew += [review.leg for task in job.tasks for review in task.reviews]
        again, resumed = again | dict.fromkeys(anew), resumed - set(anew)
    # A gate that was rejected, or cancelled unanswered, is put to a person again.
    asks_again = any(not gate.approved for gate in job.gates)
    # It may have been cut short by an upgrade, after which its strategy could not repeat itself.
    outdated = spec.format < FORMAT and job.exit_code is ExitCode.BAD_INPUT
    if not (failed or again or asks_again or outdated or job.interrupted or job.status == "cancelled"):
        lacking = "it had no ballot to judge again" if judge else "there is nothing to replay"
        raise CouncilError(f"No leg of job {job.id} failed, and {lacking}. Nothing was spent.")

    if judge and spec.strategy == "flow":
        spec = rejudged(spec, seat_judges(judge, settings))
    elif judge:
        panel = in_place_of(spec.judges[0], seat_judges(judge, settings))
        spec = spec.model_copy(update={"judges": panel, "params": without_stale_weights(spec.params, panel)})
    judges, winners = spec.judges, () if judge else _settled_winners(job, spec, again)
    limits = spec.limits.model_copy(
        update={name: getattr(settings, name) for name, given in budgets.items() if given is not None}
    )
    replay = spec.model_copy(
        update={
            "format": FORMAT,
            "id": new_job_id(),
            "created": datetime.now(UTC),
            "origins": tuple({*spec.origins, origin_of(producer.cwd)}),
            "pool": producer.pool_for(settings),
            "main": main if model or spec.main else None,
            "main_chain": chain if main and (model or spec.main) else (),
            "max_retention": settings.max_retention,
            "models": settings.models,
            "limits": limits,
            "plan": strategy.plan(
                Seats(spec.task, spec.members, judges, spec.verify), strategy.parse(spec.params)
            ),
            "replay": Replay(
                job=job.id,
                legs=again,
                chain=chain,
                sources=sources,
                resumed=tuple(sorted(resumed)),
                winners=winners,
            ),
        }
    )
    # Reused legs need no key, but the ballot may be judged again.
    judging = [each.models for each in judges if not again.get(each.name)]
    # And the phases of a flow that were blocked have yet to run.
    unrun = tuple(f"{phase.id}/" for phase in job.phases if phase.status in ("blocked", "cancelled"))
    waiting = [
        each.models for each in (*spec.members, *spec.others) if each.name.startswith(unrun) and each.metered
    ]
    members = {
        leg: producer.store.legs.get(sources.get(leg, job.id), leg).request.member
        for leg in again
        if leg not in anew
    }
    going_on = [
        chain if again[leg] else each.models for leg, each in members.items() if each and each.metered
    ]
    producer.check_chains([*going_on, *judging, *waiting], settings)
    for leg_id, member in members.items():
        if member and member.harness:
            check_runnable(
                producer, member, policy.permitted(chain) if again[leg_id] else member.models, settings
            )
    return Draft(priced(replay, settings), settings)


def _settled_winners(job: Job, spec: JobSpec, again: Collection[str]) -> tuple[str, ...]:
    """Those of the finished tasks and phases that no leg of the replay has a part in."""
    if spec.format > 1:
        winners = spec.replay.winners if spec.replay else ()
    else:
        finished = [task.leg for task in job.tasks if task.landed] + [each.winner for each in job.phases]
        winners = tuple(filter(None, finished))
    reopened = {leg.partition("/")[0] for leg in again}
    return tuple(leg for leg in winners if leg.partition("/")[0] not in reopened)


def _settings(
    producer: Producer, spec: JobSpec, budgets: Mapping[str, object], ceiling: str | None
) -> Settings:
    """Today's, with the job's registry beneath them. Only the flag can loosen the job's ceiling."""
    env = spec.project.env if spec.project else ()
    flags = {"env": env, **budgets, "max_retention": ceiling}
    settings = load_settings(find_root(producer.cwd), flags)
    inherited = {} if ceiling else {"max_retention": strictest(settings.max_retention, spec.max_retention)}
    return settings.model_copy(update={"models": spec.models | settings.models, **inherited})


def _main_chain(producer: Producer, spec: JobSpec, model: str | None, settings: Settings) -> tuple[str, ...]:
    if not model and (of_fleet := producer.store.fleet.main_chain()):
        return of_fleet
    if name := model or settings.main:
        return chain_of(name, settings)
    return spec.own_main


def _with_unreached_legs(producer: Producer, job: Job) -> tuple[Job, dict[str, str]]:
    """A replay that was interrupted, with the legs that it never reached, and the job that has each."""
    sources: dict[str, str] = {}
    latest = job
    while latest.replay_of and _was_interrupted(latest) and producer.store.jobs.summaries([latest.replay_of]):
        latest = producer.store.jobs.get(latest.replay_of)
        reached = {leg.id for leg in (*job.legs, *job.commands)}
        legs, commands = (
            tuple(leg for leg in each if leg.id not in reached) for each in (latest.legs, latest.commands)
        )
        sources |= {leg.id: latest.id for leg in (*legs, *commands)}
        job = job.model_copy(update={"legs": job.legs + legs, "commands": job.commands + commands})
    return job, sources


def _was_interrupted(job: Job) -> bool:
    failed = job.status != "done" and any(leg.failure for leg in job.legs)
    return failed or job.interrupted or job.status == "cancelled"


def _stopped_early(job: Job, chosen: Sequence[str]) -> list[Leg]:
    stopped = {leg.id: leg for leg in (*job.legs, *job.commands) if leg.failure or leg.cut_short}
    for leg_id in chosen:
        if job.leg(leg_id).id not in stopped:
            raise CouncilError(
                f"--leg: {leg_id} did not fail, so there is nothing to replay. Nothing was spent."
            )
    if chosen:
        return [leg for leg in stopped.values() if leg.id in chosen]
    # Going on with a leg that was built on throws away whatever followed it.
    latest = [leg for leg in stopped.values() if not leg.built_on]
    return latest or [leg for leg in stopped.values() if leg.failure]


def _moves_to_main(leg: Leg, *, named: bool) -> bool:
    """It is no use to a command, nor to a member that has only its own login. `named` is for --model."""
    return leg.kind != "command" and not leg.usage.unknown and (named or bool(leg.failure))
