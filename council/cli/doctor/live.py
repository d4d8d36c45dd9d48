"""A tiny real job on each model: read a file with a tool, then say what it holds."""

import secrets
import tempfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from council import paths
from council.cli.doctor.finding import Finding
from council.config.schema import Settings
from council.errors import CouncilError
from council.producer.producer import Draft, Producer, new_job_id
from council.records.job import JobSpec, Limits, Plan
from council.records.project import Project
from council.records.result import Job
from council.records.roster import Member
from council.records.usage import Usage
from council.repo.git import Git, GitError
from council.repo.snapshot import take_snapshot

BUDGET_TOKENS = 12_000
MINUTES = 5

_FILE = "number.txt"
_TASK = f"What number is in the file {_FILE}? Read the file, then reply with that number."
_LIMITS = Limits(
    budget_tokens=BUDGET_TOKENS,
    max_children=1,  # So that the main model cannot answer in its place.
    max_concurrency=1,
    max_steps=6,
    max_steps_given=True,
    leg_minutes=MINUTES,
    verify_minutes=1,
    deadline=MINUTES * 60,
)


def try_models(producer: Producer, names: Sequence[str], settings: Settings) -> Iterator[Finding]:
    """One finding for each model, and then one for what they all cost."""
    number = str(100_000 + secrets.randbelow(900_000))
    project, started, spent = _project_holding(number, producer), {}, Usage()
    try:
        for name in names:
            try:
                producer.check_chains([[name]], settings)
                started[name] = producer.start(Draft(_job(name, project, producer, settings), settings))
            except CouncilError as error:
                is_barred = producer.policy(settings).objection(name)
                yield Finding("warning" if is_barred else "problem", f"{name} (live)", f"Not tried. {error}")
        for name, job_id in started.items():
            job = producer.wait(job_id)
            spent += job.usage
            yield _job_finding(f"{name} (live)", job, number, producer)
    finally:  # After Ctrl-C, nobody would know to cancel them.
        for job_id in started.values():
            producer.cancel(job_id)
    yield Finding("ok", "cost", _bill(spent))


def _project_holding(number: str, producer: Producer) -> Project:
    """A repository of one file, so that none of the user's code is sent."""
    with tempfile.TemporaryDirectory(prefix="council-doctor-") as folder:
        Path(folder, _FILE).write_text(f"{number}\n")
        try:
            Git(Path(folder)).run("init", "--template=")
        except GitError as error:
            raise CouncilError(f"--live could not make its repository: {error}") from None
        project = take_snapshot(Path(folder), producer.store.blobs).project
    # So that every check is listed, and its cost added up, under one name.
    return project.model_copy(update={"checkout": str(paths.state_dir() / "council-doctor")})


def _job(model: str, project: Project, producer: Producer, settings: Settings) -> JobSpec:
    """The job for one model.

    With no origin it is nobody's last job, and with no judge it is left out of `council stats`.
    """
    member = Member(agent="doctor", name="doctor", prompt="You answer briefly.", tools=("read",), model=model)
    return JobSpec(
        id=new_job_id(),
        created=datetime.now(UTC),
        origins=(),
        **producer.whereabouts(settings),
        strategy="fanout",
        task=_TASK,
        members=(member,),
        max_retention=settings.max_retention,
        models=settings.models,
        limits=_LIMITS,
        plan=Plan(members=1),
        seed=0,
        project=project,
    )


def _job_finding(check: str, job: Job, number: str, producer: Producer) -> Finding:
    bill = f"{_bill(job.usage)}; job {job.id}"
    if not job.legs or job.legs[0].failure:
        error = job.legs[0].error if job.legs else None
        return Finding("problem", check, f"{error or job.reason} ({bill})")
    [leg] = job.legs
    steps = producer.store.legs.transcript(job.id, leg.id, 1)
    called_tool = any(step.role == "tool" for step in steps)
    if not called_tool and not any(step.shown_files for step in steps):
        remedy = "If it cannot, set `tools = false` under its [models] table"
        return Finding("problem", check, f"It answered without calling its tool. {remedy}. ({bill})")
    did = "called a tool" if called_tool else "was shown a file in whole-file mode"
    if number in (leg.text or "").replace(",", ""):
        return Finding("ok", check, f"{did} and answered rightly ({bill})")
    return Finding("warning", check, f"{did}, but did not say what the file holds ({bill})")


def _bill(usage: Usage) -> str:
    cost = "price unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    return f"{usage.spent:,} tokens, {cost}"
