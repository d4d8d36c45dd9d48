"""A new job that reuses a finished one's good legs and runs its failed ones again."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

from council.config.settings import Settings, load_settings
from council.errors import CouncilError, ExitCode
from council.producer.drafts.caps import priced
from council.producer.drafts.flows import rejudged
from council.producer.drafts.harnesses import check_runnable
from council.producer.drafts.seating import chain_of, in_place_of, seat_judges, without_stale_weights
from council.producer.identity import new_job_id, origin_of
from council.producer.producer import Draft, Producer
from council.records.base import FORMAT
from council.records.job import JobSpec, Replay
from council.records.result import Job, Leg
from council.records.retention import strictest
from council.repo.locate import find_root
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

    failed = _failed(job, legs)
    again: dict[str, str | None] = {leg.id: main for leg in failed if main and leg.kind != "command"}
    # The main model is no use to a command, nor to a member that has only its own login.
    again |= {leg.id: None for leg in failed if leg.kind == "command" or leg.usage.unknown}
    if judge:
        # Peer reviews are arbiters' legs too, but no judge's, and are paid for already.
        seats = {each.name.rpartition("/")[2] for each in spec.judges}
        again |= {
            leg.id: None for leg in job.legs if leg.kind == "arbiter" and leg.id.rpartition("/")[2] in seats
        }
        again |= {review.leg: None for task in job.tasks for review in task.reviews}
    # A gate that was rejected, or cancelled unanswered, is put to a person again.
    asks_again = any(not gate.approved for gate in job.gates)
    # It may have been cut short by an upgrade, after which its strategy could not repeat itself.
    outdated = spec.format < FORMAT and job.exit_code is ExitCode.BAD_INPUT
    if not (failed or again or asks_again or outdated):
        lacking = "it had no ballot to judge again" if judge else "there is nothing to replay"
        raise CouncilError(f"No leg of job {job.id} failed, and {lacking}. Nothing was spent.")
    # With --judge alone the failed members may stay as they are; anything else needs the main model.
    if any(leg.id not in again for leg in failed) and (legs or not judge or not again):
        if chain:
            policy.require(chain)
        raise CouncilError(
            "No main model is set, so nothing was spent. Run `council main MODEL`, or pass --model."
        )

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
            "replay": Replay(job=job.id, legs=again, chain=chain, winners=winners),
        }
    )
    # Reused legs need no key, but the ballot may be judged again.
    judging = [each.models for each in judges if not again.get(each.name)]
    # And the phases of a flow that were blocked have yet to run.
    unrun = tuple(f"{phase.id}/" for phase in job.phases if phase.status in ("blocked", "cancelled"))
    waiting = [
        each.models for each in (*spec.members, *spec.others) if each.name.startswith(unrun) and each.metered
    ]
    producer.check_chains([*(chain for each in again.values() if each), *judging, *waiting], settings)
    for leg in failed:
        if (
            leg.harness
            and leg.id in again
            and (member := producer.store.legs.get(job.id, leg.id).request.member)
        ):
            check_runnable(
                producer, member, policy.permitted(chain) if again[leg.id] else member.models, settings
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


def _failed(job: Job, chosen: Sequence[str]) -> list[Leg]:
    for leg_id in chosen:
        if not job.leg(leg_id).failure:
            raise CouncilError(
                f"--leg: {leg_id} did not fail, so there is nothing to replay. Nothing was spent."
            )
    return [leg for leg in (*job.legs, *job.commands) if leg.failure and (not chosen or leg.id in chosen)]
