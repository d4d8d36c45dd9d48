"""What is shown of a job, the most important first."""

from collections.abc import Iterator

from council.records.result import Job
from council.records.usage import Usage
from council.text import one_line
from council.views import candidates, deliberation, findings
from council.views.blocks import Block, Detail, Line, Section, Table, Tone, Verbatim

_TONES: dict[str, Tone] = {"done": "good", "failed": "bad"}
_CHOICES = {"applied": "Applied", "branched": "Committed to a branch", "undone": "Undone"}


def title(job: Job) -> str:
    return f"Council job {job.id}: {job.status}"


def sections(job: Job, verify: str | None = None) -> list[Section]:
    """Everything that any view shows. `verify` is the job's verify command."""
    every = [
        Section("Outcome", list(_outcome(job, verify)), _TONES.get(job.status, "plain")),
        Section("Findings", list(findings.unread(job)), cards=findings.cards(job)),
        Section("Dismissed", list(findings.dismissed(job)), aside=True),
        Section("Disagreements", list(deliberation.disagreements(job))),
        Section("Warnings", [Line(each, tone="bad", detail=Detail.SHOW) for each in job.warnings]),
        Section("Usage", list(_usage(job))),
        Section("Tasks", list(deliberation.tasks(job))),
        Section("Phases", list(deliberation.phases(job))),
        Section("Legs", list(candidates.overview(job))),
        Section("Judging", list(deliberation.judging(job))),
        Section("Vote", list(deliberation.vote(job, job.vote))),
        Section("Cross-testing", list(candidates.cross_tests(job))),
        Section("Candidates", [], cards=[] if job.strategy == "review" else candidates.cards(job)),
    ]
    return [section for section in every if section.blocks or section.cards]


def _outcome(job: Job, verify: str | None) -> Iterator[Block]:
    status, reason = job.status.capitalize(), job.reason or "It has not ended, so this is how it stands now."
    if job.winner:
        label = "Winner" if job.status == "done" else f"{status}, with a best candidate"
        yield Line(f"{job.winner} (decided by {job.decided_by}). {reason}", label)
    else:
        yield Line(reason, status)
    if job.twins:
        yield Line(f"The same came from {', '.join(job.twins)}.", detail=Detail.SHOW)
    if job.decided_by and not job.winner:
        yield Line(job.decided_by, "Decided by", detail=Detail.SHOW)
    if job.patch:
        command = f" The verify command: {verify}" if verify else ""
        label, tone = candidates.VERIFIED[job.verified]
        winner = next((leg for leg in job.legs if leg.id == job.winner), None)
        if winner and winner.patch == job.patch and winner.verification.startswith("passed "):
            label, tone = winner.verification, "plain"
        yield Line(f"{label}.{command}", "Verification", tone, Detail.SHOW)
    for choice in job.choices:
        text = f"{choice.leg or 'the result'}, {choice.at:%Y-%m-%d %H:%M %Z}."
        overruled = " This overrules the job's verdict." if choice.overruled else ""
        yield Line(text + overruled, _CHOICES[choice.action], detail=Detail.SHOW)
    for offer in job.offered_tests:
        yield Line(", ".join(offer.files), f"It also passes the tests of {offer.leg}", detail=Detail.SHOW)
    origins = [
        f"{job.strategy}, seed {job.seed}, submitted {job.created:%Y-%m-%d %H:%M %Z}",
        job.replay_of and f"a replay of {job.replay_of}",
        job.follows and f"following {job.follows}",
    ]
    yield Line(", ".join(filter(None, origins)), "Strategy", detail=Detail.SHOW)
    yield Verbatim(
        job.task, "Task", folded=len(job.task) > 1000, detail=Detail.SHOW, brief=one_line(job.task, 300)
    )
    if job.attachments:
        yield Line(", ".join(map(str, job.attachments)), "Attached", detail=Detail.SHOW)
    if job.patch:
        yield Verbatim(job.patch.readable, "Patch", "diff")
    if job.answer and not job.findings and not (job.patch and job.answer == job.patch.text):
        yield Verbatim(job.answer, "Answer")


def _usage(job: Job) -> Iterator[Block]:
    by_model: dict[str, Usage] = {}
    for leg in job.legs:
        for attempt in () if leg.reused_from else leg.attempts:
            by_model[attempt.model] = by_model.get(attempt.model, Usage()) + attempt.usage
    yield Table(
        ("Model", "Requests", "Input", "Output", "Cache read", "Cache write", "Cost"),
        [_usage_row(*each) for each in (*by_model.items(), ("total", job.usage))],
        Detail.REPORT,
    )
    if {attempt.retention for leg in job.legs for attempt in leg.attempts} - {None, "unknown"}:
        yield Line(f"{job.retention}.", "Least private retention used")
    usage, limits = job.usage, job.limits
    cached = f", and {usage.cache_read:,} read from cache" if usage.cache_read else ""
    spent = f"{usage.spent:,} tokens in {usage.requests} request{'' if usage.requests == 1 else 's'}{cached}"
    if usage.unknown:
        unseen = "an unknown amount on agents' own logins, which the budget cannot see"
        spent = f"{spent}, and {unseen}" if usage.requests else unseen
    yield Line(f"Spent {spent}. Cost: {candidates.cost(usage)}. {usage.caveat or ''}".strip())
    if tiers := job.usage_by_tier.items():
        each = (f"{tier} {used.spent:,} tokens, {candidates.cost(used)}" for tier, used in tiers)
        yield Line(f"{'; '.join(each)}.", "By tier")
    tokens = f"{limits.budget_tokens:,} tokens" if limits.budget_tokens else "no token limit"
    dollars = f", ${limits.budget_usd:g}" if limits.budget_usd else ""
    children = f"It used {job.children} of {limits.max_children} children."
    yield Line(f"{tokens}{dollars}. {children}", "Budget", detail=Detail.SHOW)


def _usage_row(name: str, usage: Usage) -> tuple[str, ...]:
    counts = (usage.requests, usage.input, usage.output, usage.cache_read, usage.cache_write)
    unknown = usage.unknown and not usage.requests
    return (name, *("unknown" if unknown else f"{count:,}" for count in counts), candidates.cost(usage))
