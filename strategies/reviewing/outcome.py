"""How a review ends. It passes only if all of it was read, run and judged."""

from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import Literal

from council.errors import ExitCode
from council.records.review import SEVERITIES, Finding, Severity
from council.strategy import Outcome
from council.text import printable, some
from strategies.judging.choice import nothing_offered
from strategies.reviewing.reading import Coverage

_STATUSES = ("upheld", "unjudged", "dismissed")


def conclude(
    findings: Sequence[Finding], coverage: Coverage, fail_on: Literal[Severity, "never"], error: str = ""
) -> Outcome:
    """`error` is why the judges gave no verdict."""
    findings = sorted(
        findings, key=lambda each: (_STATUSES.index(each.status), SEVERITIES.index(each.severity))
    )
    upheld = [each for each in findings if each.status == "upheld"]
    failing = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    gaps = [*filter(None, [error]), *_gaps(findings, coverage)]
    reason = _tally(findings)
    if gaps:
        reason += f" The review is unfinished. {' '.join(gaps)}"
    if coverage.left_out:
        reason += f" Left out: {some(each.file for each in coverage.left_out)}."

    if any(each.severity in failing for each in upheld):
        outcome = Outcome.failed(reason, ExitCode.REVIEW_FAILED)
    elif coverage.legs and all(leg.failure for leg in coverage.legs):
        outcome = nothing_offered(coverage.legs, "No member finished its review")
    else:
        outcome = (Outcome.undecided if gaps else Outcome.done)(reason)
    is_judged = any(each.excerpt and each.status != "unjudged" for each in findings)
    update = {
        "answer": "\n\n".join(map(_written, upheld)) or (None if gaps else "No finding was upheld."),
        "decided_by": "judge" if is_judged else None,
        "findings": tuple(findings),
        "unread": (*coverage.missed, *coverage.left_out),
        "unfinished": bool(gaps),
        "interrupted": bool(coverage.missed),  # A replay reads further parts.
    }
    return outcome.model_copy(update=update)


def _gaps(findings: Sequence[Finding], coverage: Coverage) -> Iterator[str]:
    if not coverage.legs:
        yield "No changed file has a diff that a member could read."
    yield from (f"{leg.id} failed ({leg.failure})." for leg in coverage.legs if leg.failure)
    if missed := [*coverage.missed, *(each for each in coverage.left_out if each.reason == "too large")]:
        names = some(each.file for each in missed)
        yield f"Nobody read {len(missed):,} of {coverage.files:,} files in full: {names}."
    if unjudged := sum(each.status == "unjudged" for each in findings):
        yield f"No judge has ruled on {unjudged} of the findings."
    dismissed = (each for each in findings if each.status == "dismissed" and each.excerpt)
    if untried := [each.id for each in dismissed if any(not run.on_change for run in each.reproductions)]:
        yield f"The judge dismissed {', '.join(untried)} without its command's result."


def _tally(findings: Sequence[Finding]) -> str:
    if not findings:
        return "No member reported a defect."
    upheld = [each.severity for each in findings if each.status == "upheld"]
    kinds = ", ".join(f"{upheld.count(each)} {each}" for each in SEVERITIES if each in upheld)
    return f"Findings upheld: {len(upheld)} of {len(findings)}{f' ({kinds})' if kinds else ''}."


def _written(finding: Finding) -> str:
    """It opens as a compiler's message does, so that editors and terminals can jump to the line."""
    first, _, rest = printable(finding.issue).partition("\n")
    members = f"Found by {finding.count} member{'' if finding.count == 1 else 's'}."
    details = [
        rest,
        *(f"In other words: {issue}" for issue in finding.also),
        finding.excerpt and finding.excerpt.numbered(finding.line),
        finding.reproduce and f"$ {finding.reproduce}",
        f"{finding.evidence} {members}",
    ]
    body = printable("\n".join(str(each) for each in details if each))
    place = " ".join(printable(finding.place).splitlines())
    return f"{place}: {finding.severity}: {first}\n{indent(body, '    ')}"
