"""Finding the patch that the user means, and the earlier ones that it grew from."""

from council.errors import CouncilError
from council.producer.producer import Producer
from council.records.job import JobSpec
from council.records.project import Patch


def resolve_candidate(producer: Producer, candidate: str) -> tuple[str, str | None]:
    """The job's id and the leg, if any, in `JOB[:LEG]`. In `:LEG` the job is the last from here."""
    job, _, leg = (part.strip() for part in candidate.partition(":"))
    return producer.resolve(None if leg and not job else job), leg or None


def chosen_patch(producer: Producer, job_id: str, leg_id: str | None, pick_with: str = "--leg") -> Patch:
    """A leg's patch, or else the winner's."""
    job = producer.store.jobs.get(job_id)
    if leg_id:
        leg = job.leg(leg_id)
        if not leg.patch:
            raise CouncilError(f"{leg.id} of job {job.id} changed no file, so it has no patch.")
        if not leg.verified:
            producer.notify(f"{leg.id} {'is untested' if leg.verified is None else 'failed verification'}.")
        return leg.patch
    if job.patch:
        return job.patch
    others = ", ".join(leg.id for leg in job.legs if leg.patch)
    remedy = f" Choose one yourself with {pick_with}: {others}." if others else ""
    raise CouncilError(f"Job {job.id} ({job.status}) has no winning patch.{remedy}")


def builds_on(producer: Producer, spec: JobSpec) -> list[Patch]:
    """Where a follow-up and those before it started, oldest first, as far as their jobs are still stored."""
    starts = [spec.start]
    while spec.follows and producer.store.jobs.summaries([spec.follows]):
        spec = producer.store.jobs.spec(spec.follows)
        starts.insert(0, spec.start)
    return [start for start in starts if start]
