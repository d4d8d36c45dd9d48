"""Recording which candidate the user applied or took back, beside what the judges and members did."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Literal

from council.producer.producer import Producer
from council.records.choice import Choice, JudgesPick, standing
from council.records.job import JobSpec
from council.records.project import Patch
from council.records.result import Job


def record_choice(
    producer: Producer, spec: JobSpec, job: Job, action: Literal["applied", "branched"], leg_id: str | None
) -> None:
    """Record that this leg's patch, or else the job's result, was delivered. It never raises."""
    with _only_warning(producer):
        leg_id = leg_id or job.winner
        if any((each.action, each.leg) == (action, leg_id) for each in standing(job.choices)[-1:]):
            return
        same = _offering_the_same(job, leg_id)
        is_contest = not (job.tasks or job.phases)
        choice = Choice(
            action=action,
            at=datetime.now(UTC),
            leg=leg_id,
            overruled=job.winner not in same if job.winner else bool(same & _refused(job, spec)),
            picks=tuple(_picks(job, spec, same)) if is_contest else (),
            wrote_it=_who_wrote(job, spec, same) if spec.strategy == "compete" else {},
        )
        producer.store.jobs.add_choice(job.id, choice)


def record_undo(producer: Producer, job_id: str, was_of: Callable[[Patch], bool]) -> None:
    """Record that an apply was taken back: the latest whose patch it `was_of`. It never raises."""
    with _only_warning(producer):
        job = producer.store.jobs.get(job_id)
        applied = [each.leg for each in standing(job.choices) if each.action == "applied"]
        matching = [leg for leg in applied if leg and was_of(job.leg(leg).patch)]
        for leg in (matching or applied)[-1:]:
            producer.store.jobs.add_choice(job_id, Choice(action="undone", at=datetime.now(UTC), leg=leg))


@contextmanager
def _only_warning(producer: Producer) -> Iterator[None]:
    """Turn any error into a warning. The checkout has changed by now, and the caller must hear that."""
    try:
        yield
    except Exception as error:
        producer.notify(f"warning: that was done, but not recorded for `council stats`. {error}")


def _offering_the_same(job: Job, leg_id: str | None) -> set[str]:
    """The leg, and those that offer what it does."""
    if leg_id is None:
        return set()
    patch, winners = job.leg(leg_id).patch, {job.winner or "", *job.twins}
    same = {leg.id for leg in job.legs if leg.patch == patch}
    return same | winners if same & winners else same


def _verdicts(job: Job, seat: str) -> Iterator[tuple[str, set[str], tuple[str, ...]]]:
    """The model, ballot and finalists of each verdict from a judge's seat, the latest first."""
    for leg in reversed(job.legs):
        if leg.verdict and leg.id.rpartition("/")[2] == seat.rpartition("/")[2]:
            ballot = {each for judgment in leg.verdict.judgments for each in judgment.order}
            yield leg.attempts[-1].model, ballot, leg.verdict.finalists


def _refused(job: Job, spec: JobSpec) -> set[str]:
    verdicts = (verdict for judge in spec.judges for verdict in _verdicts(job, judge.name))
    return {leg for _, ballot, finalists in verdicts if not finalists for leg in ballot}


def _picks(job: Job, spec: JobSpec, same: set[str]) -> Iterator[JudgesPick]:
    """Each judge's last clear pick. If the job has a winner, it is from a ballot that held the winner."""
    for judge in spec.judges:
        for model, ballot, finalists in _verdicts(job, judge.name):
            if len(finalists) == 1 and job.winner in (None, *ballot):
                yield JudgesPick(model=model, leg=finalists[0], taken=finalists[0] in same)
                break


def _who_wrote(job: Job, spec: JobSpec, same: set[str]) -> dict[str, bool]:
    """For each member that had its turn, whether it wrote one of `same` by itself.

    A repair is a member's own work. Any other later leg, such as a refinement, has seen its rivals'.
    """
    wrote = {}
    for member in spec.members:
        own = [leg for leg in job.legs if re.fullmatch(rf"{re.escape(member.name)}(/repair-\d+)?", leg.id)]
        if (found := any(leg.id in same for leg in own)) or (
            own and own[0].attempts and own[-1].status in ("done", "failed")
        ):
            wrote[member.name] = found
    return wrote
