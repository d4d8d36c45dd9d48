"""What became of each task of a list."""

from collections.abc import Iterator
from textwrap import indent

from council.cli.display.columns import columns
from council.records.result import Job


def task_table(job: Job) -> list[str]:
    rows = [
        (
            task.id,
            task.status,
            str(task.rounds or "-"),
            ", ".join(review.verdict for review in task.reviews) or "-",
            ", ".join(task.files[:5]) + (f" and {len(task.files) - 5} more" if task.files[5:] else ""),
        )
        for task in job.tasks
    ]
    return ["", columns([("task", "status", "rounds", "reviews", "changed"), *rows])] if rows else []


def task_details(job: Job) -> Iterator[str]:
    for task in job.tasks:
        if task.reason:
            yield f"\nTask {task.id}, {task.status}: {task.reason}"
        for review in task.reviews:
            yield f"\n{review.leg}: {review.verdict}. {review.notes}".rstrip()
            yield from (f"  {blocker}" for blocker in review.blockers)
        if task.status == "unapproved" and task.tree:
            yield f"\nTo be approved, task {task.id}, shown with the tasks before it:"
            yield indent(task.tree.readable.rstrip(), "    ")
