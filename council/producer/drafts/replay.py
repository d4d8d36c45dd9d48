"""A new job that reuses a finished one's good legs and runs its failed ones again."""

from collections.abc import Sequence
from datetime import UTC, datetime

from council.config.settings import load_settings
from council.errors import CouncilError
from council.producer.drafts.flows import rejudged
from council.producer.drafts.seating import anchored, seat_judges
from council.producer.identity import new_job_id, origin_of
from council.producer.producer import Draft, Producer
from council.records.job import Replay
from council.records.result import Job, Leg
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
) -> Draft:
    job, spec = producer.store.jobs.get(job_id), producer.store.jobs.spec(job_id)
    if not job.finished:
        raise CouncilError(f"Job {job.id} is still {job.status}. Wait for it, or cancel it, first.")
    strategy = find(spec.strategy)
    if judge and not spec.judges:
        raise CouncilError(f"--judge: job {job.id} had no judge.")
    env = spec.project.env if spec.project else ()
    settings = load_settings(find_root(producer.cwd), {"env": env, "budget_tokens": budget_tokens})
    main = model or producer.store.fleet.main() or settings.main or spec.main
    main = anchored(main) if main else None

    failed = _failed(job, legs)
    again: dict[str, str | None] = {leg.id: main for leg in failed if main and leg.kind != "command"}
    again |= {leg.id: None for leg in failed if leg.kind == "command"}
    if judge:
        again |= {leg.id: None for leg in job.legs if leg.kind == "arbiter"}
    # A gate that was rejected, or cancelled unanswered, is put to a person again.
    asks_again = any(not gate.approved for gate in job.gates)
    if not (failed or again or asks_again):
        lacking = "it had no ballot to judge again" if judge else "there is nothing to replay"
        raise CouncilError(f"No leg of job {job.id} failed, and {lacking}. Nothing was spent.")
    # With --judge alone the failed members may stay as they are; anything else needs the main model.
    if any(leg.id not in again for leg in failed) and (legs or not judge or not again):
        raise CouncilError(
            "No main model is set, so nothing was spent. Run `council main MODEL`, or pass --model."
        )

    if judge and spec.strategy == "flow":
        spec = rejudged(spec, seat_judges(judge))
    elif judge:
        spec = spec.model_copy(update={"judges": seat_judges(judge)})
    judges = spec.judges
    limits = (
        spec.limits
        if budget_tokens is None
        else spec.limits.model_copy(update={"budget_tokens": budget_tokens})
    )
    replay = spec.model_copy(
        update={
            "id": new_job_id(),
            "created": datetime.now(UTC),
            "origins": tuple({*spec.origins, origin_of(producer.cwd)}),
            "pool": producer.pool_for(settings),
            "main": main if model or spec.main else None,
            "models": spec.models | settings.models,
            "limits": limits,
            "plan": strategy.plan(
                Seats(spec.task, spec.members, judges, spec.verify), strategy.parse(spec.params)
            ),
            "replay": Replay(job=job.id, legs=again),
        }
    )
    # Reused legs need no key, but the ballot may be judged again.
    judging = [each.model for each in judges if each.model and not again.get(each.name)]
    # And the phases of a flow that were blocked have yet to run.
    unrun = tuple(f"{phase.id}/" for phase in job.phases if phase.status in ("blocked", "cancelled"))
    waiting = [each.model for each in (*spec.members, *spec.others) if each.name.startswith(unrun)]
    producer.check_providers(filter(None, [*again.values(), *judging, *waiting]), settings)
    return Draft(replay, settings)


def _failed(job: Job, chosen: Sequence[str]) -> list[Leg]:
    for leg_id in chosen:
        if not job.leg(leg_id).failure:
            raise CouncilError(
                f"--leg: {leg_id} did not fail, so there is nothing to replay. Nothing was spent."
            )
    return [leg for leg in (*job.legs, *job.commands) if leg.failure and (not chosen or leg.id in chosen)]
