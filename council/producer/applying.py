"""Choosing which of a job's patches goes where: into a checkout and out again, a branch, or a folder."""

from pathlib import Path
from textwrap import shorten

from council.errors import CouncilError
from council.producer.candidates import builds_on, chosen_patch, resolve_candidate
from council.producer.identity import origin_of
from council.producer.producer import Producer
from council.records.job import JobSpec
from council.records.project import Project
from council.repo.delivery.apply import apply_patch, take_back
from council.repo.delivery.branch import commit_to_branch
from council.repo.delivery.folder import open_in_folder
from council.repo.delivery.receipts import receipts
from council.repo.locate import find_root


def apply_job(
    producer: Producer, job_id: str, leg_id: str | None = None, repo: Path | None = None
) -> list[str]:
    """Returns the paths that changed: none if the patch was already there."""
    spec, patch = producer.store.jobs.spec(job_id), chosen_patch(producer, job_id, leg_id)
    return apply_patch(
        _checkout(producer, spec, repo),
        _project(spec).snapshot,
        patch,
        producer.store.blobs,
        builds_on=builds_on(producer, spec),
        job_id=job_id,
    )


def undo_job(
    producer: Producer, job_id: str, leg_id: str | None = None, repo: Path | None = None
) -> list[str]:
    """Take back the latest apply of this job, or of this leg of it. Returns the paths that changed."""
    root = _checkout(producer, producer.store.jobs.spec(job_id), repo)
    patch = producer.store.jobs.get(job_id).leg(leg_id).patch if leg_id else None
    for receipt in receipts(root):
        wanted = receipt.job == job_id and (patch is None or receipt.is_for(patch))
        if wanted and (paths := take_back(root, receipt)):
            return paths
    what = f"{leg_id} of job {job_id}" if leg_id else f"job {job_id}"
    latest = [f" The last job applied there is {receipt.job}." for receipt in receipts(root)[:1]]
    raise CouncilError(
        f"Nothing that `council apply` did for {what} is in {root}, so nothing was changed.{''.join(latest)}"
    )


def branch_job(
    producer: Producer, job_id: str, name: str, leg_id: str | None = None, repo: Path | None = None
) -> list[str]:
    """Commit the patch to a new branch. Returns the commits."""
    spec, patch = producer.store.jobs.spec(job_id), chosen_patch(producer, job_id, leg_id)
    branch = commit_to_branch(
        _checkout(producer, spec, repo),
        name,
        _project(spec).snapshot,
        [(_message(spec), patch)],
        producer.store.blobs,
        builds_on=builds_on(producer, spec),
    )
    for notice in branch.notices:
        producer.notify(notice)
    return branch.commits


def open_candidate(producer: Producer, candidate: str, folder: Path) -> Path:
    """Put the tree of `JOB[:LEG]` in a new or empty folder. Returns the folder's full path."""
    job_id, leg_id = resolve_candidate(producer, candidate)
    patch = chosen_patch(producer, job_id, leg_id, pick_with=f"{job_id}:LEG")
    folder = producer.cwd / folder.expanduser()
    open_in_folder(folder, _project(producer.store.jobs.spec(job_id)).snapshot, patch, producer.store.blobs)
    return folder.resolve()


def _message(spec: JobSpec) -> str:
    task = spec.task.strip()
    first_line = task.splitlines()[0].lstrip("# ") or task
    # `shorten` leaves only its mark of text that has no spaces.
    subject = shorten(first_line[:200], 72, placeholder="...").removeprefix("...") or first_line[:72]
    body = [] if task == subject else [task]
    return "\n\n".join([subject, *body, f"Council-Job: {spec.id}\n"])


def _project(spec: JobSpec) -> Project:
    if spec.project is None:
        raise CouncilError(f"Job {spec.id} had no repository, so it has no patch.")
    return spec.project


def _checkout(producer: Producer, spec: JobSpec, repo: Path | None) -> Path:
    original, here = Path(_project(spec).checkout), find_root(producer.cwd / (repo or "."))
    if repo is None and find_root(original) == original:
        if here in (None, original) or origin_of(producer.cwd) in spec.origins:
            return original
        raise CouncilError(f"Job {spec.id} was for {original}, not {here}. Say which to change with --repo.")
    if here is None:
        raise CouncilError(f"{producer.cwd / (repo or '.')} is not in a git repository. Pass --repo DIR.")
    return here
