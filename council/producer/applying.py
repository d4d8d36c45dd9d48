"""Choosing which of a job's patches goes where: into a checkout and out again, a branch, or a folder."""

from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

from council.errors import CouncilError
from council.producer.candidates import builds_on, chosen_patch, resolve_candidate
from council.producer.choices import record_choice, record_undo
from council.producer.offered_tests import with_offered_tests
from council.producer.producer import Producer, origin_of
from council.producer.ticking import TaskFile
from council.records.job import JobSpec
from council.records.project import Patch, Project
from council.records.result import Job
from council.records.tasks import landed
from council.repo.delivery.apply import apply_patch, take_back
from council.repo.delivery.branch import TaskFileUpdate, commit_to_branch
from council.repo.delivery.folder import open_in_folder
from council.repo.delivery.receipts import receipts
from council.repo.delivery.transaction import locked
from council.repo.locate import find_root
from council.repo.packs import unpacked


@dataclass(frozen=True)
class _Delivery:
    """What of a job is to be applied or branched, and the checkout that gets it."""

    spec: JobSpec
    job: Job
    steps: list[tuple[str, Patch]]
    root: Path
    task_file: TaskFile | None
    """The list whose boxes are ticked, if the result of a `tasks` job is delivered."""


def apply_job(
    producer: Producer,
    job_id: str,
    leg_id: str | None = None,
    repo: Path | None = None,
    *,
    with_tests: bool = False,
) -> list[str]:
    """Apply a job's patch, and return the paths that changed: none if it was already there."""
    delivery = _prepare(producer, job_id, leg_id, repo, with_tests)
    spec, job, task_file = delivery.spec, delivery.job, delivery.task_file
    *earlier, patch = [patch for _, patch in delivery.steps]
    with locked(delivery.root, producer.notify):
        paths = apply_patch(
            delivery.root,
            _project(spec).snapshot,
            patch,
            producer.store.blobs,
            builds_on=[*builds_on(producer, spec), *earlier],
            job_id=job_id,
            known_as=job.patch if with_tests else None,
            spared=task_file.path if task_file else None,
            rewrite=task_file.ticking(_to_tick(job)) if task_file else None,
            notify=producer.notify,
        )
    record_choice(producer, spec, job, "applied", leg_id)
    return paths


def undo_job(
    producer: Producer, job_id: str, leg_id: str | None = None, repo: Path | None = None
) -> list[str]:
    """Take back the latest apply of this job, or of this leg of it. Returns the paths that changed."""
    spec = producer.store.jobs.spec(job_id)
    root = _checkout(producer, spec, repo)
    patch = producer.store.jobs.get(job_id).leg(leg_id).patch if leg_id else None
    with locked(root, producer.notify) as settled:
        if settled and settled.job == job_id and not settled.applied:
            return settled.paths
        for receipt in receipts(root):
            if receipt.job != job_id or not (patch is None or receipt.is_for(patch)):
                continue
            boxes = TaskFile(spec, root, producer.notify).unticking(receipt.note) if receipt.note else None
            if paths := take_back(root, receipt, boxes, producer.notify):
                record_undo(producer, job_id, receipt.is_for)
                return paths
    what = f"{leg_id} of job {job_id}" if leg_id else f"job {job_id}"
    latest = [f" The last job applied there is {receipt.job}." for receipt in receipts(root)[:1]]
    raise CouncilError(
        f"Nothing that `council apply` did for {what} is in {root}, so nothing was changed.{''.join(latest)}"
    )


def branch_job(
    producer: Producer,
    job_id: str,
    name: str,
    leg_id: str | None = None,
    repo: Path | None = None,
    *,
    with_tests: bool = False,
) -> list[str]:
    """Commit the patch, or each finished task, to a new branch. Returns the commits."""
    delivery = _prepare(producer, job_id, leg_id, repo, with_tests)
    spec, job, task_file = delivery.spec, delivery.job, delivery.task_file
    task_update = None
    if task_file and task_file.path:
        task_update = TaskFileUpdate(
            task_file.path, lambda step, text: task_file.ticked(text, _to_tick(job, step + 1))
        )
    branch = commit_to_branch(
        delivery.root,
        name,
        _project(spec).snapshot,
        delivery.steps,
        producer.store.blobs,
        builds_on=builds_on(producer, spec),
        task_update=task_update,
    )
    for notice in branch.notices:
        producer.notify(notice)
    record_choice(producer, spec, job, "branched", leg_id)
    return branch.commits


def open_candidate(producer: Producer, candidate: str, folder: Path) -> Path:
    """Put the tree of `JOB[:LEG]` in a new or empty folder. Returns the folder's full path."""
    job_id, leg_id = resolve_candidate(producer, candidate)
    patch = chosen_patch(producer, job_id, leg_id, pick_with=f"{job_id}:LEG")
    folder = producer.cwd / folder.expanduser()
    open_in_folder(folder, _project(producer.store.jobs.spec(job_id)).snapshot, patch, producer.store.blobs)
    return folder.resolve()


def task_patch(producer: Producer, job_id: str, task_id: str) -> str:
    """One finished task's own change, without those that it was built on."""
    spec, done = producer.store.jobs.spec(job_id), landed(producer.store.jobs.get(job_id).tasks)
    ids, trees = [task.id for task in done], [spec.start, *(task.tree or Patch() for task in done)]
    if task_id not in ids:
        raise CouncilError(
            f"Job {job_id} has no finished task {task_id!r}. It has: {', '.join(ids) or 'none'}."
        )
    snapshot, step = _project(spec).snapshot, ids.index(task_id)
    with unpacked(snapshot, producer.store.blobs) as repo:
        ends = [repo.patched_tree(snapshot.commit, tree.text) for tree in trees[step : step + 2]]
        return repo.git.run("diff-tree", "-p", "-M", "--binary", *ends).decode(errors="surrogateescape")


def _prepare(
    producer: Producer, job_id: str, leg_id: str | None, repo: Path | None, with_tests: bool
) -> _Delivery:
    spec, job = producer.store.jobs.spec(job_id), producer.store.jobs.get(job_id)
    steps = _steps(producer, spec, job, leg_id, with_tests)
    root = _checkout(producer, spec, repo)
    task_file = _task_file(producer, spec, job, root) if spec.task_file and not leg_id else None
    return _Delivery(spec, job, steps, root, task_file)


def _steps(
    producer: Producer, spec: JobSpec, job: Job, leg_id: str | None, with_tests: bool
) -> list[tuple[str, Patch]]:
    """What to deliver, as commit messages with patches that each include those before."""
    if with_tests and leg_id:
        raise CouncilError("--with-tests adds the tests that the winner passed, so it cannot go with --leg.")
    if spec.task_file and not leg_id:
        steps = [(_message(task.title, job.id), task.tree or Patch()) for task in landed(job.tasks)]
        if not steps:
            raise CouncilError(f"Job {job.id} ({job.status}) has finished no task. `council show` says why.")
        doubt = "only its finished tasks are taken"
        for task in job.tasks:
            if task.status == "broken":
                producer.notify(f"warning: a later task broke {task.title!r}, so its box stays open.")
        if job.verified is None and len(steps) > 1:
            producer.notify("warning: each task passed in its turn, but there was no last check of them all.")
    else:
        title = f"{leg_id} of {spec.task_file}" if spec.task_file else spec.task
        steps = [(_message(title, job.id), chosen_patch(producer, job.id, leg_id))]
        doubt = "this patch may be unfinished"
        if not leg_id and job.verified is False:
            producer.notify(f"warning: the patch of job {job.id} failed verification.")
    if with_tests and not job.offered_tests:
        producer.notify(f"Job {job.id} offers no tests beside its winner's own.")
    elif with_tests:
        title = "Add the other candidates' tests"
        steps.append((_message(title, job.id), with_offered_tests(producer, spec, job)))
    if job.status != "done":
        producer.notify(f"warning: job {job.id} is not done ({job.status}), so {doubt}.")
    return steps


def _to_tick(job: Job, steps: int | None = None) -> list[str]:
    return [task.id for task in landed(job.tasks)[:steps] if task.status == "done"]


def _task_file(producer: Producer, spec: JobSpec, job: Job, root: Path) -> TaskFile:
    task_file = TaskFile(spec, root, producer.notify)
    if any(task_file.path in task.files for task in job.tasks):
        producer.notify(
            f"warning: a member's edits to {task_file.name} are left out. Only boxes change there."
        )
    return task_file


def _message(task: str, job_id: str) -> str:
    task = task.strip()
    first_line = task.splitlines()[0].lstrip("# ") or task
    # `shorten` leaves only its mark of text that has no spaces.
    subject = shorten(first_line[:200], 72, placeholder="...").removeprefix("...") or first_line[:72]
    body = [] if task == subject else [task]
    return "\n\n".join([subject, *body, f"Council-Job: {job_id}\n"])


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
