"""How a job came to its outcome: judgments, votes, phases and tasks."""

from collections.abc import Iterator

from council.records.result import Job
from council.records.tasks import Review
from council.records.vote import Vote
from council.service.report.blocks import Block, Line, Table, Verbatim


def judging(job: Job) -> Iterator[Block]:
    if agreement := job.judging:
        chose = f"{agreement.agreeing} of {agreement.judgments} judgments chose the winner."
        yield Line(chose if job.winner else f"No winner came of its judgments ({agreement.judgments}).")
    if agreement and len(agreement.votes) > 1:
        votes = [
            (
                each.leg,
                f"{each.weight:.2f}",
                ", ".join(each.finalists) or "none",
                "yes" if each.dissents else "no",
            )
            for each in agreement.votes
        ]
        yield Table(("Judge", "Weight", "Finalists", "Dissents"), votes)
    readings = [
        (leg.id, ", ".join(each.order), each.winner or "none", each.reason)
        for leg in job.legs
        for each in (leg.verdict.judgments if leg.verdict else ())
    ]
    if readings:
        yield Table(("Judge", "Order read", "Chose", "Reason"), readings)


def vote(held: Vote | None) -> Iterator[Block]:
    if held is None:
        return
    yield Line(held.choice or held.outcome.replace("_", " "), "Carried" if held.choice else "No winning vote")
    if held.tally:
        yield Table(("Choice", "Votes"), [(choice, str(votes)) for choice, votes in held.tally.items()])
    positions = [
        (
            f"{each.leg} (dissents)" if each in held.dissent else each.leg,
            each.vote,
            "" if each.confidence is None else f"{each.confidence:.0%}",
            each.result,
        )
        for each in held.positions
    ]
    if positions:
        yield Table(("Leg", "Vote", "Confidence", "Position"), positions)
    if held.invalid:
        yield Line(", ".join(held.invalid), "Set aside as invalid")


def phases(job: Job) -> Iterator[Block]:
    rows = [
        (
            phase.id,
            phase.strategy,
            phase.status + (", approved" if phase.approved else ""),
            f"{phase.winner}, decided by {phase.decided_by}" if phase.winner else "",
            phase.reason or "",
        )
        for phase in job.phases
    ]
    if rows:
        yield Table(("Phase", "Strategy", "Status", "Winner", "Reason"), rows)
    for phase in job.phases:
        if phase.answer:
            yield Verbatim(phase.answer, f"Answer of {phase.id}", folded=phase.status != "waiting")
        if phase.vote:
            yield Line(phase.id, "Vote in phase")
            yield from vote(phase.vote)


def tasks(job: Job) -> Iterator[Block]:
    rows = [
        (task.id, task.title, task.status, str(task.rounds), ", ".join(task.files), task.reason or "")
        for task in job.tasks
    ]
    if rows:
        yield Table(("Task", "Title", "Status", "Rounds", "Changed", "Reason"), rows)
    reviews = [
        (task.id, review.leg, "malformed" if review.malformed else review.verdict, _findings(review))
        for task in job.tasks
        for review in task.reviews
    ]
    if reviews:
        yield Table(("Task", "Review", "Verdict", "Findings"), reviews)


def _findings(review: Review) -> str:
    return " ".join([*(f"{each}." for each in review.blockers), review.notes])
