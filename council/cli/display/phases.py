"""A flow's phases, and what waits at its gates."""

from collections.abc import Iterator
from textwrap import indent

from council.cli.display.columns import columns
from council.records.result import Job


def phase_table(job: Job) -> list[str]:
    rows = [
        (phase.id, phase.strategy, phase.status + (", approved" if phase.approved else ""))
        for phase in job.phases
    ]
    return ["", columns([("phase", "strategy", "status"), *rows])] if rows else []


def phase_answers(job: Job) -> Iterator[str]:
    """In full, since a person approves what is shown here."""
    for phase in job.phases:
        if phase.reason:
            title = f"To be approved, phase {phase.id}" if phase.status == "waiting" else f"Phase {phase.id}"
            yield f"\n{title}: {phase.reason}"
        if phase.answer:
            yield indent(phase.answer.rstrip(), "    ")
        for position in phase.vote.dissent if phase.vote else ():
            yield f"  {position.leg} dissents:\n{indent(position.result, '    ')}"


def how_to_answer(job: Job) -> str | None:
    keys = [gate.key for gate in job.gates if gate.approved is None]
    if job.finished or not keys:
        return None
    which = f", with --gate and one of: {', '.join(keys)}" if len(keys) > 1 else ""
    return (
        f"`council show {job.id}` shows what is to be approved. "
        f"Answer with `council approve {job.id}` or `council reject {job.id}`{which}."
    )
