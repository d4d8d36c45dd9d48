"""A job as plain text for a terminal, with what to do next."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from council.records.result import Job
from council.text import columns, one_line
from council.views.blocks import Block, Detail, Line, Section, Table
from council.views.job import sections, title

_LAST = ("Judging", "Vote", "Disagreements", "Dismissed", "Findings", "Warnings", "Outcome", "Usage")
"""A terminal is read from the bottom, so these sections close it, in this order."""
_CELL_WIDTH = 200


def summary(job: Job) -> str:
    """What is printed when a job ends."""
    return "\n" + _written(job, Detail.SUMMARY)


def details(job: Job) -> str:
    """What `council show` prints."""
    return "\n\n".join(filter(None, [title(job), _written(job, Detail.SHOW), next_step(job)]))


def next_step(job: Job) -> str | None:
    """The commands that the user is likely to want now."""
    if not job.finished and (gates := [gate.key for gate in job.gates if gate.approved is None]):
        which = f", with --gate and one of: {', '.join(gates)}" if len(gates) > 1 else ""
        return (
            f"`council show {job.id}` shows what is to be approved. "
            f"Answer with `council approve {job.id}` or `council reject {job.id}`{which}."
        )
    steps = []
    if job.patch:
        steps.append(f"Apply it with `council apply {job.id}`.")
        if offered := ", ".join(each.leg for each in job.offered_tests):
            steps.append(f"It also passes the tests of {offered}. Add --with-tests to take those too.")
    elif job.strategy == "review":
        if any(each.status == "dismissed" for each in job.findings):
            steps.append(f"`council show {job.id}` lists the dismissed findings too.")
        if any(each.status == "upheld" for each in job.findings):
            steps.append(f"`council compete --from {job.id}` races to fix what was upheld.")
    elif job.finished and not job.winner and any(leg.answer for leg in job.legs):
        steps.append(f"The candidates are kept: `council show {job.id} --leg ID` prints one.")
    # In a job that is done, a leg was aborted only because the strategy no longer needed it.
    unneeded = [leg.id for leg in job.legs if leg.built_on or (job.status, leg.failure) == ("done", "abort")]
    stopped = [leg.id for leg in job.legs if leg.can_go_on and leg.id not in unneeded]
    if stopped and job.finished:
        steps.append(
            f"{', '.join(stopped)} stopped early: `council replay {job.id}` goes on from the last step."
        )
    elif job.interrupted or any(each.failure == "infrastructure" for each in job.commands):
        steps.append(f"`council replay {job.id}` goes on with it, and pays for no finished leg again.")
    return "\n".join(steps) or None


def _written(job: Job, detail: Detail) -> str:
    in_order = sorted(sections(job), key=lambda each: _LAST.index(each.title) if each.title in _LAST else -1)
    return "\n\n".join(filter(None, _paragraphs(in_order, detail)))


def _paragraphs(parts: Sequence[Section], detail: Detail) -> Iterator[str]:
    for section in parts:
        yield _blocks(section, detail)
        cards = [(card.title, text) for card in section.cards if (text := _blocks(card, detail))]
        if detail is Detail.SUMMARY:  # Notes that several legs share are printed once.
            titles = {text: [title for title, same in cards if same == text] for _, text in cards}
            cards = [(", ".join(each), text) for text, each in titles.items()]
        yield from (f"{heading}\n{indent(text, '  ')}" for heading, text in cards)


def _blocks(section: Section, detail: Detail) -> str:
    opening = "warning: " if section.title == "Warnings" else ""  # A terminal shows no headings.
    return "\n".join(opening + _block(block) for block in section.blocks if block.detail <= detail)


def _block(block: Block) -> str:
    if isinstance(block, Line):
        return f"{block.label}: {block.text}" if block.label else block.text
    if isinstance(block, Table):
        rows = ([one_line(cell, _CELL_WIDTH) for cell in row] for row in block.rows)
        return columns([[cell[0].lower() + cell[1:] for cell in block.head], *rows])
    text = (block.text if block.brief is None else block.brief).rstrip()
    return f"{block.title}:\n{indent(text, '    ')}" if "\n" in text else f"{block.title}: {text}"
