"""Each leg, what it offered, and what was checked of that."""

from collections.abc import Iterator

from council.errors import ExitCode
from council.records.ballot import CrossTest, Evidence
from council.records.models import ModelName, join_harness
from council.records.result import Attempt, Job, Leg
from council.records.usage import Usage
from council.text import one_line
from council.views.blocks import Block, Detail, Line, Section, Table, Tone, Verbatim

VERIFIED: dict[bool | None, tuple[str, Tone]] = {
    True: ("passed", "good"),
    False: ("failed", "bad"),
    None: ("untested", "plain"),
}


def ranked(job: Job) -> list[Leg]:
    legs = {leg.id: leg for leg in job.legs}
    return [legs[leg] for leg in job.order]


def cost(usage: Usage) -> str:
    return "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"


def changed_files(leg: Leg) -> str:
    return ", ".join(f"{each.path} (+{each.added} -{each.removed})" for each in leg.files)


def mishaps(leg: Leg) -> Iterator[str]:
    """What went wrong on a leg's way, a sentence each."""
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


def overview(job: Job) -> Iterator[Block]:
    rows = [
        (
            _name(job, leg),
            _models(leg),
            _status(leg),
            "-" if leg.verified is None else leg.verification,
            "unknown" if leg.usage.unknown else f"{leg.usage.spent:,}",
            cost(leg.usage),
        )
        for leg in ranked(job)
    ]
    if rows:
        yield Table(("Leg", "Model", "Status", "Verify", "Tokens", "Cost"), rows)
    for leg in job.legs:
        yield from (Line(text, leg.id) for text in mishaps(leg))


def cross_tests(job: Job) -> Iterator[Block]:
    tested = {leg.id: leg.evidence for leg in ranked(job) if leg.evidence and leg.evidence.cross_tests}
    authors = dict.fromkeys(cell.author for each in tested.values() for cell in each.cross_tests)
    rows = []
    for leg_id, evidence in tested.items():
        cells = {cell.author: _score(cell) for cell in evidence.cross_tests}
        rows.append((leg_id, *(cells.get(author, "") for author in authors), f"{evidence.support or 0:.2f}"))
    if rows:
        yield Table(
            ("Cross-testing", *(f"Tests of {author}" for author in authors), "Support"), rows, Detail.SHOW
        )


def cards(job: Job) -> list[Section]:
    return [
        Section(_name(job, leg), list(_candidate(job, leg)), "good" if _won(job, leg) else "plain")
        for leg in ranked(job)
        if leg.kind == "member" and (leg.patch or leg.text or leg.evidence)
    ]


def _candidate(job: Job, leg: Leg) -> Iterator[Block]:
    about = filter(None, [_models(leg), leg.role, leg.failure and f"ended by {leg.failure}"])
    yield Line(", ".join(about), detail=Detail.REPORT)
    # In a task list, a leg's patch includes the earlier tasks', and each task lists its own files.
    own = Detail.REPORT if job.tasks else Detail.SHOW
    if leg.files:
        yield Line(changed_files(leg), "Changed", detail=own)
    if leg.evidence:
        yield from _evidence(job, leg, leg.evidence)
    if leg.patch:
        yield Verbatim(leg.patch.readable, "Patch", "diff", repeated=leg.patch == job.patch)
    if leg.text and leg.patch:
        yield Verbatim(
            leg.text,
            "Its own account, which nothing has checked",
            folded=True,
            repeated=leg.text == job.answer,
        )
    elif leg.text:
        yield Verbatim(
            leg.text, "Answer", repeated=leg.text == job.answer, detail=own, brief=one_line(leg.text, 300)
        )


def _evidence(job: Job, leg: Leg, evidence: Evidence) -> Iterator[Block]:
    label, result = leg.verification, evidence.result
    tone: Tone = "good" if label == "passed" else "bad" if label == "failed" else "plain"
    # When no patch passes, why they fail is the news.
    detail = Detail.SUMMARY if job.exit_code is ExitCode.VERIFICATION_FAILED else Detail.SHOW
    remarks = [
        result.summary if result and not result.passed else label,
        evidence.flaky and "only on a retry",
        None if label.startswith("passed ") else evidence.standing,  # The label then says it.
    ]
    yield Line(", ".join(each for each in remarks if each), "Verification", tone, detail)
    for name, tests in evidence.comparison or ():
        if tests:
            yield Line(", ".join(tests), name.replace("_", " ").capitalize(), detail=Detail.REPORT)
    for note in dict.fromkeys((*evidence.flags, *evidence.notes)):
        yield Line(note, "Look again", "bad") if note in evidence.flags else Line(note)
    if result and result.output.strip():
        yield Verbatim(
            result.output, "Verify output", "output", folded=True, detail=detail, brief=result.tail
        )


def _won(job: Job, leg: Leg) -> bool:
    return leg.id == job.winner and job.status == "done"


def _name(job: Job, leg: Leg) -> str:
    return f"{leg.id} (winner)" if _won(job, leg) else leg.id


def _status(leg: Leg) -> str:
    if leg.reused_from:
        return f"{leg.ending}, reused from {leg.reused_from}"
    return f"{leg.ending}, resumed" if leg.resumed_from else leg.ending


def _models(leg: Leg) -> str:
    return ", then ".join(join_harness(leg.harness, _as_run(attempt)) for attempt in leg.attempts)


def _as_run(attempt: Attempt) -> str:
    if attempt.effort is None or attempt.effort == (name := ModelName.parse(attempt.model)).thinking:
        return attempt.model
    return f"{name.plain}:{attempt.effort} (for {name.thinking})"


def _score(cell: CrossTest) -> str:
    return VERIFIED[bool(cell.passed)][0] if cell.whole_command else f"{cell.passed}/{cell.total}"
