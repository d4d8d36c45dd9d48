"""Starting a flow, and answering its gates."""

from typing import Annotated, Any

from typer import Argument, Option

from council.cli import output
from council.cli.commands.start import submit
from council.cli.options import AsJson, JobName, Task, job_flags
from council.options import with_parameters

GateKey = Annotated[
    str | None, Option("--gate", metavar="KEY", help="The phase's or task's id, if the job waits at several.")
]


@with_parameters(job_flags("code"))
def flow(
    file: Annotated[
        str, Argument(metavar="FILE", help="JSON or YAML, or the name of one in .council/flows/.")
    ],
    task: Task = None,
    **options: Any,
) -> int:
    """Run a flow: phases that are each a strategy, under one budget. A --param is PHASE.KEY=VALUE."""
    return submit("flow", task, flow=file, **options)


def approve(job: JobName = None, gate: GateKey = None, as_json: AsJson = False) -> None:
    """Let a job that waits at a gate go on."""
    _answer(job, gate, approved=True, as_json=as_json)


def reject(job: JobName = None, gate: GateKey = None, as_json: AsJson = False) -> None:
    """Refuse what waits at a gate. The phases that need it do not run."""
    _answer(job, gate, approved=False, as_json=as_json)


def _answer(job: str | None, gate: str | None, *, approved: bool, as_json: bool) -> None:
    producer = output.connect()
    job_id = producer.resolve(job)
    key = producer.answer(job_id, approved=approved, gate=gate).key
    verb = "Approved" if approved else "Rejected"
    output.say(f"{verb} {key} of job {job_id}. `council wait {job_id}` follows the rest.")
    if as_json:
        output.as_json(producer.store.jobs.get(job_id).model_dump(mode="json"))
