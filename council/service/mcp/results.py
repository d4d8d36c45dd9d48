"""What the tools return. All of it lands in an agent's context, so each result has a bound."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from council.errors import CouncilError
from council.records.result import Event, Job, JobSummary, Leg
from council.records.review import Finding
from council.text import clip_end
from council.views.candidates import changed_files, mishaps, ranked

PAGE_CHARACTERS = 12_000
_MOST_ROWS = 20
_MOST_JOB_BYTES = 20_000

Result = dict[str, Any]


def summary(job: JobSummary) -> Result:
    shown = job.model_dump(mode="json", include={"id", "status", "strategy", "created", "tokens"})
    return shown | {"task": _cut(job.task, 120)}


def outcome(job: Job) -> Result:
    """A job's result, with ever fewer rows in each list until it is small enough."""
    for rows in (_MOST_ROWS, 8, 3):
        result = _outcome(job, rows)
        if len(json.dumps(result, ensure_ascii=False).encode()) <= _MOST_JOB_BYTES:
            break
    return result


def progress(events: Sequence[Event]) -> list[str | None]:
    """The latest, with only the last of each leg's steps."""
    last_step = {event.leg: event for event in events if event.kind == "step"}
    lines = [
        _cut(" ".join(filter(None, [event.leg, event.kind, event.text])), 200)
        for event in events
        if event.kind != "step" or event is last_step[event.leg]
    ]
    earlier = len(lines) - _MOST_ROWS
    return [f"({earlier} earlier events)", *lines[earlier:]] if earlier > 0 else lines


def page(text: str, offset: int) -> Result:
    if offset > len(text):
        raise CouncilError(f"The offset is past the end: there are {len(text)} characters.")
    end = offset + PAGE_CHARACTERS
    return {
        "text": text[offset:end],
        "characters": len(text),
        "next_offset": end if end < len(text) else None,
    }


def _outcome(job: Job, rows: int) -> Result:
    def few(items: Iterable[object]) -> list[object]:
        every = list(items)
        return every[:rows] + ([f"({len(every) - rows} more)"] if every[rows:] else [])

    vote, judging = job.vote, job.judging
    where_it_applies = {
        "attachments": few(each.model_dump() for each in job.attachments),
        "warnings": few(_cut(each, 300) for each in job.warnings),
        "judging": judging and {"judgments": judging.judgments, "chose_the_winner": judging.agreeing},
        "vote": vote and few({"for": _cut(choice, 100), "votes": n} for choice, n in vote.tally.items()),
        "dissent": vote and few({"leg": each.leg, "says": _cut(each.result, 300)} for each in vote.dissent),
        "disagreements": few({"leg": each.leg, "says": _cut(each.text, 300)} for each in job.disagreements),
        "findings": few(_finding(each) for each in job.findings if each.status != "dismissed"),
        "dismissed_findings": sum(each.status == "dismissed" for each in job.findings),
        "unread": few(f"{_cut(each.file, 200)} ({each.reason})" for each in job.unread),
        "phases": few(_stage(each.id, each.status, each.reason) for each in job.phases),
        "tasks": few(_stage(each.id, each.status, each.reason) for each in job.tasks),
        "legs": few(map(_leg, ranked(job))),
    }
    return (
        summary(job)
        | job.model_dump(mode="json", include={"winner", "decided_by", "verified", "reviewed"})
        | {"reason": _cut(job.reason, 1500), "answer": _cut(job.answer, 3000)}
        | {"answer_characters": len(job.answer or ""), "cost_usd": job.usage.cost_usd, "next": _next(job)}
        | {name: value for name, value in where_it_applies.items() if value}
    )


def _leg(leg: Leg) -> Result:
    evidence = leg.evidence
    failed_run = evidence.result if evidence and evidence.verified is False else None
    shown = {
        "id": leg.id,
        "model": leg.attempts[-1].model if leg.attempts else None,
        "status": leg.ending,
        "error": _cut(leg.error, 300),
        "mishaps": _cut(" ".join(mishaps(leg)), 300) if not leg.error else None,
        "verified": leg.verified,
        "verify_output": failed_run and failed_run.tail[-300:],
        "notes": _cut(" ".join(evidence.notes), 500) if evidence else None,
        "changed": _cut(changed_files(leg), 300),
        "said": _cut(leg.verdict.reason if leg.verdict else leg.text, 200),
    }
    return {name: value for name, value in shown.items() if value not in (None, "")}


def _finding(finding: Finding) -> Result:
    shown = finding.model_dump(include={"line", "severity", "status", "count", "reproduced"})
    texts = {"file": finding.file, "issue": finding.issue, "reproduce": finding.reproduce}
    return shown | {name: _cut(text, 400) for name, text in texts.items()}


def _stage(name: str, status: str, reason: str | None) -> Result:
    return {"id": name, "status": status, "reason": _cut(reason, 200)}


def _next(job: Job) -> str:
    if job.status == "waiting":
        return f"A person must answer, with `council approve {job.id}` or `council reject {job.id}`."
    if not job.finished:
        return "It goes on. Call follow_job."
    if any(each.status == "upheld" for each in job.findings):
        return f"get_answer has the findings in full. submit_job with start_from={job.id} races to fix them."
    if job.patch:
        return f"Nothing is applied. get_patch has the whole patch, and `council apply {job.id}` applies it."
    return "get_answer and get_patch give any leg's work in full."


def _cut(text: str | None, most: int) -> str | None:
    return text and clip_end(text, most, "… (cut)")
