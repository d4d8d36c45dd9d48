"""What was checked of the candidates, and how far the judges agreed."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from council.cli.display.columns import columns
from council.records.ballot import CrossTest
from council.records.result import Job, Leg


def verify_output(leg: Leg) -> Iterator[str]:
    if leg.evidence and (result := leg.evidence.result):
        yield f"{leg.id}: the verify command {result.summary}:\n{indent(result.tail, '    ')}"


def notes(leg: Leg) -> Iterator[str]:
    for note in leg.evidence.notes if leg.evidence else ():
        yield f"{leg.id}: {note}"


def matrix(legs: Sequence[Leg]) -> Iterator[str]:
    tested = [(leg.id, leg.evidence) for leg in legs if leg.evidence and leg.evidence.cross_tests]
    if tested:
        sets = [f"set {n} ({cell.author})" for n, cell in enumerate(tested[0][1].cross_tests, 1)]
        rows = [(leg, *map(_cell, each.cross_tests), f"{each.support or 0:.2f}") for leg, each in tested]
        yield ""
        yield columns([("cross-testing", *sets, "support"), *rows])


def judging(job: Job) -> Iterator[str]:
    if not job.judging:
        return
    if job.winner:
        yield f"{job.judging.agreeing} of {job.judging.judgments} judgments chose the winner."
    else:
        yield f"No winner came of its judgments ({job.judging.judgments})."
    for vote in job.judging.votes if len(job.judging.votes) > 1 else ():
        choice = f"{'chose' if len(vote.finalists) == 1 else 'did not separate'} {', '.join(vote.finalists)}"
        choice = choice if vote.finalists else "accepted none"
        stance = f"dissents, and {choice}: {vote.reason}" if vote.dissents else f"{choice}."
        yield f"{vote.leg} (weight {vote.weight:.2f}) {stance}"


def _cell(cell: CrossTest) -> str:
    if cell.whole_command:
        return "passed" if cell.passed else "failed"
    return f"{cell.passed}/{cell.total}"
