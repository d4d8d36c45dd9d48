"""A new job that reuses a finished one's good legs and goes on with those that stopped early."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

from council.config.schema import Settings
from council.config.settings import load_own_settings, load_settings
from council.embedded.pools import is_intact
from council.errors import CouncilError, ExitCode
from council.options import JobOptions, as_settings, check_names
from council.producer.producer import Draft, Producer, new_job_id, origin_of
from council.records.base import FORMAT, Value
from council.records.failure import Failure
from council.records.job import JobSpec, Replay
from council.records.result import Job, Leg
from council.records.retention import strictest
from council.repo.locate import find_root
from council.routing.chains import chain_of
from council.strategy.baseline import BASE
from council.strategy.definition import Seats, find
from council.submit.attachments import check_models, with_room_for_attachments
from council.submit.checks import priced
from council.submit.members import seat_judges
from council.submit.outside_agents import check_agents, check_runnable, with_judges_prompts
from council.submit.recipes import recipe_type


def draft_replay(
    producer: Producer,
    job_id: str,
    options: JobOptions,
    *,
    legs: Sequence[str] = (),
    model: str | None = None,
    fresh: bool = False,
) -> Draft:
    """Draft a replay: of these `legs` only, on `model` in place of the main one, or `fresh`."""
    check_names(options, replay=True)
    job, spec = producer.store.jobs.get(job_id), producer.store.jobs.spec(job_id)
    if not job.finished:
        raise CouncilError(f"Job {job.id} is still {job.status}. Wait for it, or cancel it, first.")
    strategy, rejudging = find(spec.strategy), bool(options.get("judge"))
    if rejudging and not spec.judges:
        raise CouncilError(f"--judge: job {job.id} had no judge.")

    settings = _settings(producer, spec, options)
    chain, policy = _main_chain(producer, spec, model, settings), producer.policy(settings)
    main = next(iter(policy.permitted(chain)), None)
    if chain and not main and (model or not rejudging):
        policy.require(chain)

    job, sources = _with_unreached_legs(producer, job)
    # With --judge alone and no main model, members stay as they are.
    stopped = [
        leg for leg in _stopped_early(job, legs) if main or legs or not rejudging or leg.kind != "member"
    ]
    verdicts = _verdicts(job, spec) if rejudging else []
    again = {leg.id: main if _moves_to_main(leg, named=bool(model)) else None for leg in stopped}
    again |= dict.fromkeys(verdicts)
    if not (again or _has_other_work(job, spec)):
        lacking = "it had no ballot to judge again" if rejudging else "there is nothing to replay"
        raise CouncilError(f"No leg of job {job.id} failed, and {lacking}. Nothing was spent.")
    # A job whose command could not run may be replayed from a better shell.
    toolchain = {} if job.exit_code is ExitCode.BAD_INPUT else spec.toolchain
    whereabouts = producer.whereabouts(settings, toolchain)
    is_alike = is_intact(toolchain) and not (spec.project and spec.project.env)
    if whereabouts["pool"] != spec.pool and not is_alike:
        # Tried again, the base shows before any spending whether the command can run here.
        again |= {leg.id: None for leg in job.commands if leg.id.endswith(BASE)}
    replay = Replay(
        job=job.id,
        legs=again,
        chain=chain,
        sources=sources,
        resumed=tuple(
            sorted(leg.id for leg in stopped if _goes_on(leg) and not fresh and leg.id not in verdicts)
        ),
        reusable=tuple(leg.id for leg in job.legs if leg.attempts and leg.id not in again),
        winners=() if rejudging else _settled_winners(job, spec, again),
    )

    if rejudging:
        spec = recipe_type(spec.strategy).with_judges(spec, seat_judges(settings.judge, settings))
    given = {name: value for name, value in settings if options.get(name) is not None}
    spec = spec.model_copy(
        update={
            **_stored_in(spec, given),
            "project": spec.project and spec.project.model_copy(update=_stored_in(spec.project, given)),
            "format": FORMAT,
            "id": new_job_id(),
            "created": datetime.now(UTC),
            "origins": tuple({*spec.origins, origin_of(producer.cwd)}),
            **whereabouts,
            "main": main if model or spec.main else None,
            "main_chain": chain if main and (model or spec.main) else (),
            "max_retention": settings.max_retention,
            "models": settings.models,
            "limits": spec.limits.model_copy(update=_stored_in(spec.limits, given)),
            "plan": strategy.plan(
                Seats(spec.task, spec.members, spec.judges, spec.verify), strategy.parse(spec.params)
            ),
            "replay": replay,
        }
    )
    _check_servable(producer, job, spec, settings, [leg for leg in again if leg not in verdicts])
    return Draft(priced(with_room_for_attachments(with_judges_prompts(spec)), settings), settings)


class Prospect(Value):
    """What a replay of a job would do, if it were given no options."""

    legs: tuple[str, ...]
    """Those that stopped early, and would go on."""
    main: str | None
    """The model that the failed ones would move to. Without one they keep their own."""
    has_work: bool
    """False if only another judge could give it something to do."""
    ran_out_of_steps: bool
    ran_out_of_budget: bool


def prospect_of(producer: Producer, job_id: str) -> Prospect:
    job, spec = producer.store.jobs.get(job_id), producer.store.jobs.spec(job_id)
    settings = _settings(producer, spec, {})
    permitted = producer.policy(settings).permitted(_main_chain(producer, spec, None, settings))
    legs = _stopped_early(_with_unreached_legs(producer, job)[0], ())
    # A leg of format 1 does not say which limit stopped it.
    limits = {leg.cut_short or leg.limit or leg.failure for leg in legs}
    return Prospect(
        legs=tuple(leg.id for leg in legs),
        main=next(iter(permitted), None),
        has_work=bool(legs) or _has_other_work(job, spec),
        ran_out_of_steps="steps" in limits,
        ran_out_of_budget=bool(job.unread or limits & {"tokens", "spending", Failure.BUDGET}),
    )


def _stored_in(record: Value, options: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in options.items() if name in type(record).model_fields}


def _verdicts(job: Job, spec: JobSpec) -> list[str]:
    """The legs of its judges and reviewers. Peer reviews are arbiters' legs too, but no judge's."""
    seats = {each.name.rpartition("/")[2] for each in spec.judges}
    judged = [leg.id for leg in job.legs if leg.kind == "arbiter" and leg.id.rpartition("/")[2] in seats]
    return judged + [review.leg for task in job.tasks for review in task.reviews]


def _has_other_work(job: Job, spec: JobSpec) -> bool:
    """Whether a replay has something to do although no leg runs again."""
    # A gate that was rejected, or cancelled unanswered, is put to a person again.
    asks_again = any(not gate.approved for gate in job.gates)
    # It may have been cut short by an upgrade, after which its strategy could not repeat itself.
    outdated = spec.format < FORMAT and job.exit_code is ExitCode.BAD_INPUT
    return asks_again or outdated or job.interrupted or job.status == "cancelled"


def _check_servable(
    producer: Producer, job: Job, spec: JobSpec, settings: Settings, going_on: Sequence[str]
) -> None:
    """Refuse a replay that needs a model or an outside agent that no worker has. Reused legs need none."""
    replay = spec.replay
    assert replay
    for leg in going_on:
        if member := producer.store.legs.get(replay.source_of(leg), leg).request.member:
            chain = replay.chain if replay.legs[leg] else member.models
            producer.check_chains([chain] if member.metered else [], settings)
            if member.harness:
                check_runnable(
                    producer, member, producer.policy(settings).permitted(chain) or chain, settings
                )
    # The ballot may be judged again, and the phases of a flow that were blocked have yet to run.
    unrun = tuple(f"{phase.id}/" for phase in job.phases if phase.status in ("blocked", "cancelled"))
    waiting = [each for each in (*spec.members, *spec.others) if each.name.startswith(unrun)]
    judging = [each for each in spec.judges if not replay.legs.get(each.name)]
    check_models(
        producer, spec, [*judging, *waiting], replay.chain if any(replay.legs.values()) else (), settings
    )
    producer.check_chains([each.models for each in (*judging, *waiting) if each.metered], settings)
    check_agents(producer, spec, [*judging, *waiting], settings, has_repository=spec.project is not None)


def _settled_winners(job: Job, spec: JobSpec, again: Collection[str]) -> tuple[str, ...]:
    """Those of the finished tasks and phases that no leg of the replay has a part in."""
    if spec.format > 1:
        winners = spec.replay.winners if spec.replay else ()
    else:
        finished = [task.leg for task in job.tasks if task.landed] + [each.winner for each in job.phases]
        winners = tuple(filter(None, finished))
    reopened = {leg.partition("/")[0] for leg in again}
    return tuple(leg for leg in winners if leg.partition("/")[0] not in reopened)


def _settings(producer: Producer, spec: JobSpec, options: JobOptions) -> Settings:
    """Today's settings, over the job's registry. Only the option can loosen the job's ceiling."""
    flags = {"env": spec.project.env if spec.project else (), **as_settings(options)}
    # The checkout may hold the change under review, which has no say.
    settings = (load_own_settings if spec.change else load_settings)(find_root(producer.cwd), flags)
    ceiling = strictest(settings.max_retention, spec.max_retention)
    inherited = {} if options.get("max_retention") else {"max_retention": ceiling}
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
    if job.legs and job.exit_code is ExitCode.BAD_INPUT:  # What the command lacked may be there by now.
        stopped |= {leg.id: leg for leg in job.commands if leg.result and leg.result.could_not_run}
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


def _goes_on(leg: Leg) -> bool:
    """Whether the leg resumes from its last step. So does a crashed outside judge, whose runs stand alone."""
    crashed_judge = leg.kind == "arbiter" and leg.harness is not None and leg.failure is Failure.AGENT
    return leg.can_go_on or crashed_judge


def _moves_to_main(leg: Leg, *, named: bool) -> bool:
    """Whether the leg moves to the main model, as no command or unmetered one can. `named` is --model."""
    return leg.kind != "command" and not leg.usage.unknown and (named or bool(leg.failure))
