"""Choosing which of a job's patches goes into which checkout."""

from pathlib import Path

from council.errors import CouncilError
from council.producer.identity import origin_of
from council.producer.producer import Producer
from council.records.job import JobSpec
from council.records.project import Patch
from council.records.result import Job
from council.repo.apply import apply_patch
from council.repo.locate import find_root


def apply_job(
    producer: Producer, job_id: str, leg_id: str | None = None, repo: Path | None = None
) -> list[str]:
    """Returns the paths that changed: none if the patch was already there."""
    job, spec = producer.store.jobs.get(job_id), producer.store.jobs.spec(job_id)
    patch = _patch(producer, job, leg_id)
    assert spec.project, "only a job with a repository has a patch"
    return apply_patch(_checkout(producer, spec, repo), spec.project.snapshot, patch, producer.store.blobs)


def _patch(producer: Producer, job: Job, leg_id: str | None) -> Patch:
    if leg_id:
        leg = job.leg(leg_id)
        if not leg.patch:
            raise CouncilError(f"{leg.id} of job {job.id} changed no file, so there is nothing to apply.")
        if not leg.verified:
            producer.notify(f"{leg.id} {'is untested' if leg.verified is None else 'failed verification'}.")
        return leg.patch
    if job.patch:
        return job.patch
    others = ", ".join(leg.id for leg in job.legs if leg.patch)
    remedy = f" Choose one yourself with --leg: {others}." if others else ""
    raise CouncilError(f"Job {job.id} ({job.status}) has no winning patch.{remedy}")


def _checkout(producer: Producer, spec: JobSpec, repo: Path | None) -> Path:
    assert spec.project
    original, here = Path(spec.project.checkout), find_root(producer.cwd / (repo or "."))
    if repo is None and find_root(original) == original:
        if here in (None, original) or origin_of(producer.cwd) in spec.origins:
            return original
        raise CouncilError(f"Job {spec.id} was for {original}, not {here}. Say which to change with --repo.")
    if here is None:
        raise CouncilError(f"{producer.cwd / (repo or '.')} is not in a git repository. Pass --repo DIR.")
    return here
