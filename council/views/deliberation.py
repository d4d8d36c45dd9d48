"""How a job came to its outcome: judgments, votes, phases and tasks."""

from collections.abc import Iterator

from council.records.ballot import Experiment
from council.records.result import Job
from council.records.vote import Vote
from council.text import one_line
from council.views.blocks import Block, Detail, Line, Table, Verbatim

_VOTE_WIDTH, _REPLY_WIDTH, _MOST_FILES = 60, 600, 5


def judging(job: Job) -> Iterator[Block]:
    for leg in job.legs:
        for each in leg.verdict.judgments if leg.verdict else ():
            choice = f"chose {each.winner}" if each.winner else "accepted none"
            choice = choice if each.upheld is None else f"upheld {', '.join(each.upheld) or 'none'}"
            yield Line(
                f"read {', '.join(each.order)} and {choice}: {each.reason}", leg.id, detail=Detail.SHOW
            )
        if count := len(leg.experiments):
            subject = "the change and the base" if job.strategy == "review" else "the candidates"
            yield Line(f"ran {count} command{'' if count == 1 else 's'} on {subject}.", leg.id)
        for experiment in leg.experiments:
            yield Verbatim(
                _transcript(experiment), f"{leg.id} ran", "output", folded=True, detail=Detail.SHOW
            )
    if not (panel := job.judging):
        return
    chose = f"{panel.agreeing} of {panel.judgments} judgments chose the winner."
    yield Line(chose if job.winner else f"Judgments: {panel.judgments}, with no winner.")
    for judge in panel.votes if len(panel.votes) > 1 else ():
        verb = "chose" if len(judge.finalists) == 1 else "did not separate"
        choice = f"{verb} {', '.join(judge.finalists)}" if judge.finalists else "accepted none"
        stance = f"dissents, and {choice}: {judge.reason}" if judge.dissents else f"{choice}."
        yield Line(f"{judge.leg} (weight {judge.weight:.2f}) {stance}")


def disagreements(job: Job) -> Iterator[Block]:
    for each in job.disagreements:
        yield Line(each.text, f"{each.leg} {'disagrees' if each.by_judge else 'answered otherwise'}")


def _transcript(experiment: Experiment) -> str:
    results = (
        f"[On {leg}, it {result.summary}.]\n{result.output}".rstrip()
        for leg, result in experiment.results.items()
    )
    return "\n".join([f"$ {experiment.command}", *results])


def vote(job: Job, held: Vote | None, phase: str | None = None) -> Iterator[Block]:
    """The job's vote, or a phase's. A phase's positions are shown whole, since a person may approve it."""
    label, detail = (f"Vote in phase {phase}", Detail.SHOW) if phase else ("Vote", Detail.SUMMARY)
    if held is None:
        return
    yield Line(held.outcome.replace("_", " "), label, detail=detail)
    if held.tally:
        yield Table(
            ("Votes", "Choice"), [(str(votes), choice) for choice, votes in held.tally.items()], detail
        )
    for each in held.positions:
        sure = "" if each.confidence is None else f", {each.confidence:.0%} confident"
        dissents = bool(held.choice) and each in held.dissent
        kind = "Minority report" if dissents else "Position"
        title = f"{kind}: {each.leg} ({one_line(each.vote, _VOTE_WIDTH)}{sure})"
        # With no winner there is no minority, and whoever must decide needs every position.
        shown = detail if dissents or not held.choice else Detail.REPORT
        yield Verbatim(
            each.result, title, detail=shown, brief=None if phase else one_line(each.result, _REPLY_WIDTH)
        )
    for each in (each for each in held.positions if each.earlier):
        votes = ", then ".join(one_line(vote, _VOTE_WIDTH) for vote in (*each.earlier, each.vote))
        yield Line(f"{each.leg}: {votes}", "Changed its vote", detail=Detail.SHOW)
    for leg in (leg for leg in job.legs if leg.id in held.failed):
        yield Line(f"{leg.id} ({leg.failure})", "Cast no vote", detail=detail)
    for leg in (leg for leg in job.legs if leg.id in held.invalid):
        yield Line(
            f"{leg.id}: {one_line(leg.text or '', _REPLY_WIDTH)}", "Set aside as invalid", detail=detail
        )


def phases(job: Job) -> Iterator[Block]:
    rows = [
        (
            phase.id,
            phase.strategy,
            phase.status + (", approved" if phase.approved else ""),
            f"{phase.winner}, decided by {phase.decided_by}" if phase.winner else "-",
        )
        for phase in job.phases
    ]
    if rows:
        yield Table(("Phase", "Strategy", "Status", "Winner"), rows)
    for phase in job.phases:
        waits = phase.status == "waiting"
        if phase.reason:
            yield Line(
                phase.reason,
                f"To be approved, phase {phase.id}" if waits else f"Phase {phase.id}",
                detail=Detail.SHOW,
            )
        if phase.answer:  # In full, since a person approves what is shown here.
            yield Verbatim(phase.answer, f"Answer of {phase.id}", folded=not waits, detail=Detail.SHOW)
        yield from vote(job, phase.vote, phase.id)


def tasks(job: Job) -> Iterator[Block]:
    rows = [
        (
            task.id,
            task.status,
            str(task.rounds or "-"),
            ", ".join(review.verdict for review in task.reviews) or "-",
            ", ".join(task.files[:_MOST_FILES])
            + (f" and {more} more" if (more := len(task.files[_MOST_FILES:])) else ""),
        )
        for task in job.tasks
    ]
    if rows:
        yield Table(("Task", "Status", "Rounds", "Reviews", "Changed"), rows)
    for task in job.tasks:
        said = f"{task.title}. {task.reason or ''}".strip()
        yield Line(
            said, f"Task {task.id}, {task.status}", detail=Detail.SHOW if task.reason else Detail.REPORT
        )
        for review in task.reviews:
            found = " ".join([f"{review.verdict}.", *(f"{each}." for each in review.blockers), review.notes])
            yield Line(found.strip(), review.leg, detail=Detail.SHOW)
        if task.status == "unapproved" and task.tree:
            title = f"To be approved, task {task.id}, shown with the tasks before it"
            yield Verbatim(task.tree.readable, title, "diff", detail=Detail.SHOW)
