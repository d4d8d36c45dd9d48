"""A review's findings: those that stand in full, and the dismissed out of the way."""

from collections.abc import Iterator

from council.records.result import Job
from council.records.review import Finding
from council.text import one_line
from council.views.blocks import Block, Detail, Line, Section, Verbatim

_MOST_UNREAD = 200


def cards(job: Job) -> list[Section]:
    """A section for each finding that stands. The summary skips upheld ones, which stdout holds."""
    return [
        Section(
            f"{each.severity.capitalize()}{'' if each.status == 'upheld' else ', unjudged'}: {each.place}",
            list(_finding(each, Detail.SHOW if each.status == "upheld" else Detail.SUMMARY)),
            "bad" if each.status == "upheld" and each.severity != "minor" else "plain",
        )
        for each in job.findings
        if each.status != "dismissed"
    ]


def dismissed(job: Job) -> Iterator[Block]:
    for each in (each for each in job.findings if each.status == "dismissed"):
        text = f"{one_line(each.issue, 300)} ({one_line(each.reason, 300) or 'The judge gave no reason.'})"
        yield Line(text, f"Dismissed {each.severity} at {each.place}", detail=Detail.SHOW)


def unread(job: Job) -> Iterator[Block]:
    if job.unread:
        lines = [f"{each.file} ({each.reason})" for each in job.unread]
        more = [f"and {len(lines) - _MOST_UNREAD:,} more, which --json lists"] if lines[_MOST_UNREAD:] else []
        brief = "\n".join([*lines[:_MOST_UNREAD], *more])
        yield Verbatim("\n".join(lines), "Files that nobody read in full", detail=Detail.SUMMARY, brief=brief)


def _finding(finding: Finding, detail: Detail) -> Iterator[Block]:
    yield Line(finding.issue, detail=detail)
    if finding.excerpt:
        title = "The deleted lines" if finding.excerpt.deleted else "The lines"
        yield Verbatim(finding.excerpt.numbered(finding.line), title, "output", detail=Detail.SHOW)
    members = f"Found by {finding.count} member{'' if finding.count == 1 else 's'}."
    yield Line(f"{finding.evidence} {members}", detail=detail)
    for run in finding.reproductions[:1]:
        sides = (("With the change", run.on_change), ("On the base", run.on_base))
        results = (f"[{side}, it {each.summary}.]\n{each.output}".rstrip() for side, each in sides if each)
        transcript = "\n".join([f"$ {run.command}", *results])
        yield Verbatim(transcript, "Reproduction", folded=True, detail=Detail.SHOW)
    for issue in finding.also:
        yield Line(issue, "In other words", detail=Detail.SHOW)
    if finding.reason:
        yield Line(finding.reason, "The judge", detail=Detail.SHOW)
