"""What a report says of a job, the most important first."""

from collections.abc import Iterator

from council.records.result import Job
from council.records.usage import Usage
from council.service.report import candidates, deliberation
from council.service.report.blocks import Block, Line, Section, Table, Tone, Verbatim

_TONES: dict[str, Tone] = {"done": "good", "failed": "bad"}


def title(job: Job) -> str:
    return f"Council job {job.id}: {job.status}"


def sections(job: Job, verify: str | None = None) -> list[Section]:
    """`verify` is the job's verify command."""
    every = [
        Section("Outcome", list(_outcome(job, verify)), _TONES.get(job.status, "plain")),
        Section("Warnings", [Line(each, tone="bad") for each in job.warnings]),
        Section("Usage", list(_usage(job))),
        Section("Tasks", list(deliberation.tasks(job))),
        Section("Phases", list(deliberation.phases(job))),
        Section("Legs", list(candidates.overview(job))),
        Section("Judging", list(deliberation.judging(job))),
        Section("Vote", list(deliberation.vote(job.vote))),
        Section("Cross-testing", list(candidates.cross_tests(job))),
        Section("Candidates", [], cards=candidates.cards(job)),
    ]
    return [section for section in every if section.blocks or section.cards]


def _outcome(job: Job, verify: str | None) -> Iterator[Block]:
    yield Line(job.reason or "It has not ended, so this is how it stands now.", job.status.capitalize())
    if job.winner:
        label = "Winner" if job.status == "done" else "Best candidate"
        twins = f" The same came from {', '.join(job.twins)}." if job.twins else ""
        yield Line(f"{job.winner}, decided by {job.decided_by}.{twins}", label)
    elif job.decided_by:
        yield Line(job.decided_by, "Decided by")
    if job.patch:
        command = f" The verify command: {verify}" if verify else ""
        label, tone = candidates.VERIFIED[job.verified]
        winner = next((leg for leg in job.legs if leg.id == job.winner), None)
        if winner and winner.patch == job.patch and winner.verification.startswith("passed "):
            label, tone = winner.verification, "plain"
        yield Line(f"{label}.{command}", "Verification", tone)
    origins = [
        f"{job.strategy}, seed {job.seed}, submitted {job.created:%Y-%m-%d %H:%M %Z}",
        job.replay_of and f"a replay of {job.replay_of}",
        job.follows and f"following {job.follows}",
    ]
    yield Line(", ".join(filter(None, origins)), "Strategy")
    yield Verbatim(job.task, "Task", folded=len(job.task) > 1000)
    if job.patch:
        yield Verbatim(job.patch.readable, "Patch", "diff")
    if job.answer and not (job.patch and job.answer == job.patch.text):
        yield Verbatim(job.answer, "Answer")


def _usage(job: Job) -> Iterator[Block]:
    by_model: dict[str, Usage] = {}
    for leg in job.legs:
        for attempt in () if leg.reused_from else leg.attempts:
            by_model[attempt.model] = by_model.get(attempt.model, Usage()) + attempt.usage
    tiers = [(f"tier {tier}", usage) for tier, usage in job.usage_by_tier.items()]
    yield Table(
        ("Model", "Requests", "Input", "Output", "Cache read", "Cache write", "Cost"),
        [_usage_row(*each) for each in (*by_model.items(), *tiers, ("total", job.usage))],
    )
    limits = job.limits
    tokens = f"of {limits.budget_tokens:,} tokens" if limits.budget_tokens else "tokens, with no limit"
    dollars = f", {candidates.cost(job.usage)} of ${limits.budget_usd:g}" if limits.budget_usd else ""
    yield Line(
        f"{job.usage.spent:,} {tokens}{dollars}, and {job.children} of {limits.max_children} children.",
        "Spent",
    )
    if job.usage.caveat:
        yield Line(job.usage.caveat)
    if job.usage.unknown:
        yield Line("What unmetered members spent is unknown, and is in no figure here.")


def _usage_row(name: str, usage: Usage) -> tuple[str, ...]:
    counts = (usage.requests, usage.input, usage.output, usage.cache_read, usage.cache_write)
    unknown = usage.unknown and not usage.requests
    return (name, *("unknown" if unknown else f"{count:,}" for count in counts), candidates.cost(usage))
