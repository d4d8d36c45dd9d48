"""A job's vote: the tally, who disagreed, and what was not counted."""

from collections.abc import Iterator
from textwrap import indent

from council.cli.display.columns import columns
from council.records.result import Job

_VOTE_WIDTH, _REPLY_WIDTH = 60, 600


def vote_lines(job: Job) -> Iterator[str]:
    if (vote := job.vote) is None:
        return
    yield f"Vote: {vote.outcome.replace('_', ' ')}"
    if vote.tally:
        rows = [(str(votes), _cut(choice, _VOTE_WIDTH)) for choice, votes in vote.tally.items()]
        yield indent(columns(rows), "  ")
    # With no winner there is no minority, and whoever must decide needs every position.
    title, positions = ("Minority report:", vote.dissent) if vote.choice else ("Positions:", vote.positions)
    if positions:
        yield title
    for each in positions:
        sure = "" if each.confidence is None else f", {each.confidence:.0%} confident"
        yield f"  {each.leg} ({_cut(each.vote, _VOTE_WIDTH)}{sure}): {_cut(each.result, _REPLY_WIDTH)}"
    if vote.invalid:
        yield "Set aside as invalid:"
    for leg in map(job.leg, vote.invalid):
        yield f"  {leg.id}: {_cut(leg.text or '', _REPLY_WIDTH)}"
    yield ""


def _cut(text: str, width: int) -> str:
    words = " ".join(text.split())
    return words if len(words) <= width else f"{words[: width - 3]}..."
