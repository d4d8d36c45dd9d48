"""Each leg, what it offered, and what was checked of that."""

from collections.abc import Iterator

from council.records.ballot import CrossTest, Evidence
from council.records.models import join_harness
from council.records.result import Job, Leg
from council.records.usage import Usage
from council.service.report.blocks import Block, Line, Section, Table, Tone, Verbatim

VERIFIED: dict[bool | None, tuple[str, Tone]] = {
    True: ("passed", "good"),
    False: ("failed", "bad"),
    None: ("untested", "plain"),
}


def cost(usage: Usage) -> str:
    return "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"


def overview(job: Job) -> Iterator[Block]:
    rows = [
        (
            _name(job, leg),
            _models(leg),
            leg.ending + (f", reused from {leg.reused_from}" if leg.reused_from else ""),
            leg.verification if leg.patch or leg.verified is not None else "",
            "unknown" if leg.usage.unknown else f"{leg.usage.spent:,}",
            cost(leg.usage),
        )
        for leg in _ranked(job)
    ]
    if rows:
        yield Table(("Leg", "Model", "Status", "Verify", "Tokens", "Cost"), rows)
    for leg in job.legs:
        yield from (Line(text, leg.id) for text in _mishaps(leg))


def cross_tests(job: Job) -> Iterator[Block]:
    tested = {leg.id: leg.evidence for leg in _ranked(job) if leg.evidence and leg.evidence.cross_tests}
    authors = dict.fromkeys(cell.author for each in tested.values() for cell in each.cross_tests)
    rows = []
    for leg_id, evidence in tested.items():
        cells = {cell.author: _score(cell) for cell in evidence.cross_tests}
        rows.append((leg_id, *(cells.get(author, "") for author in authors), f"{evidence.support or 0:.2f}"))
    if rows:
        yield Table(("Candidate", *(f"Tests of {author}" for author in authors), "Support"), rows)


def cards(job: Job) -> list[Section]:
    return [
        Section(_name(job, leg), list(_candidate(job, leg)), "good" if _won(job, leg) else "plain")
        for leg in _ranked(job)
        if leg.kind == "member" and (leg.patch or leg.text or leg.evidence)
    ]


def _candidate(job: Job, leg: Leg) -> Iterator[Block]:
    yield Line(", ".join(filter(None, [_models(leg), leg.role, leg.failure and f"ended by {leg.failure}"])))
    if leg.files:
        changes = (f"{each.path} (+{each.added} -{each.removed})" for each in leg.files)
        yield Line(", ".join(changes), "Changed")
    if leg.evidence:
        yield from _evidence(leg, leg.evidence)
    if leg.patch:
        yield Verbatim(leg.patch.readable, "Patch", "diff", repeated=leg.patch == job.patch)
    if leg.text:
        title = "Its own account, which nothing has checked" if leg.patch else "Answer"
        yield Verbatim(leg.text, title, folded=bool(leg.patch), repeated=leg.text == job.answer)


def _evidence(leg: Leg, evidence: Evidence) -> Iterator[Block]:
    label = leg.verification
    tone: Tone = "good" if label == "passed" else "bad" if label == "failed" else "plain"
    if evidence.result and not evidence.result.passed:
        label = evidence.result.summary
    remarks = [label, evidence.flaky and "only on a retry", evidence.standing]
    yield Line(", ".join(each for each in remarks if each), "Verification", tone)
    for name, tests in evidence.comparison or ():
        if tests:
            yield Line(", ".join(tests), name.replace("_", " ").capitalize())
    for note in dict.fromkeys((*evidence.flags, *evidence.notes)):
        yield Line(note, "Look again", "bad") if note in evidence.flags else Line(note)
    if evidence.result and evidence.result.output.strip():
        yield Verbatim(evidence.result.output, "Verify output", "output", folded=True)


def _mishaps(leg: Leg) -> Iterator[str]:
    for skip in leg.skipped:
        yield f"Skipped {skip.model}: {skip.reason}."
    for attempt in leg.attempts:
        if attempt.failure and attempt.failure != "abort":
            yield f"Failed on {attempt.model} ({attempt.failure}): {attempt.error}"
    if leg.error and not leg.attempts:
        yield f"Did not run: {leg.error}"
    if leg.recovery_skipped:
        yield f"Was not run again: {leg.recovery_skipped}."
    if leg.takeovers:
        yield f"Lost its worker {'once' if leg.takeovers == 1 else f'{leg.takeovers} times'}."


def _ranked(job: Job) -> list[Leg]:
    place = {leg: index for index, leg in enumerate(job.ranking)}
    return sorted(job.legs, key=lambda leg: (leg.id != job.winner, place.get(leg.id, len(place))))


def _won(job: Job, leg: Leg) -> bool:
    return leg.id == job.winner and job.status == "done"


def _name(job: Job, leg: Leg) -> str:
    return f"{leg.id} (winner)" if _won(job, leg) else leg.id


def _models(leg: Leg) -> str:
    return ", then ".join(join_harness(leg.harness, attempt.model) for attempt in leg.attempts)


def _score(cell: CrossTest) -> str:
    return VERIFIED[bool(cell.passed)][0] if cell.whole_command else f"{cell.passed}/{cell.total}"
