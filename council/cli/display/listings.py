"""Lists of jobs, workers and statistics, and a leg's transcripts."""

from collections.abc import Sequence
from pathlib import PurePath
from textwrap import indent

from council.records.result import JobSummary, Leg, Worker
from council.records.stats import ModelStats, Rate, Stats
from council.records.transcript import Step
from council.text import columns, one_line


def transcripts(leg: Leg, attempts: Sequence[Sequence[Step]]) -> str:
    lines = []
    for number, (attempt, steps) in enumerate(zip(leg.attempts, attempts, strict=True), 1):
        lines.append(f"Attempt {number}, on {attempt.model}")
        for step in sorted(steps, key=lambda step: step.conversation):
            calls = [f"{call.name} {call.arguments}" for call in step.calls if step.role == "assistant"]
            title = " ".join(
                filter(None, [step.conversation, step.role, "(cut off)" if step.cut_off else ""])
            )
            media = [f"Attached: {each}" for each in step.media]
            lines += ["", f"[{title}]", indent("\n".join(filter(None, [*media, step.text, *calls])), "  ")]
        lines.append("")
    return "\n".join(lines)


def job_list(jobs: Sequence[JobSummary]) -> str:
    rows = [
        (
            job.id,
            f"{job.created.astimezone():%Y-%m-%d %H:%M}",
            job.strategy,
            "running, at a gate" if job.needs_approval and job.status != "waiting" else job.status,
            f"{job.tokens:,}",
            "unknown" if job.cost_usd is None else f"${job.cost_usd:.4f}",
            PurePath(job.repository or "-").name,
            job.submitted_by or "-",
            one_line(job.task, 50),
        )
        for job in jobs
    ]
    return columns(
        [("job", "submitted", "strategy", "status", "tokens", "cost", "repository", "by", "task"), *rows]
    )


def worker_list(workers: Sequence[Worker]) -> str:
    rows = [
        (
            each.id,
            f"{each.busy}/{each.slots}",
            str(each.jobs),
            each.version,
            "yes" if each.sandbox else "no",
            ", ".join(each.providers),
            ", ".join(each.harnesses) or "-",
        )
        for each in workers
    ]
    return columns([("worker", "legs", "jobs", "version", "sandbox", "providers", "harnesses"), *rows])


def stats_tables(stats: Stats) -> str:
    tables = []
    if stats.models:
        head = ("model", "entries", "failed", "pass rate", "win rate", "95% interval", "cost a win")
        tables.append(columns([head, *map(_model_row, stats.models)]))
    if stats.judges:
        rows = [(each.model, _share(each.consistent), _interval(each.consistent)) for each in stats.judges]
        tables.append(columns([("judge", "same in both orders", "95% interval"), *rows]))
    if stats.picks:
        picks = [
            (each.model, _share(each.kept), _interval(each.kept), f"{each.overruled:,}", f"{each.undone:,}")
            for each in stats.picks
        ]
        tables.append(columns([("judge", "pick kept", "95% interval", "overruled", "undone"), *picks]))
    if stats.first_sufficed:
        rates = [
            ("the first member", stats.first_sufficed),
            *((each.model, each.sufficed) for each in stats.models),
        ]
        rows = [(name, _share(rate), _interval(rate)) for name, rate in rates if rate]
        table = columns([("alone", "wrote the kept patch", "95% interval"), *rows])
        tables.append(
            f"{table}\nOne member sufficed at least this often: another patch may have done as well."
        )
    return "\n\n".join(tables)


def _model_row(each: ModelStats) -> tuple[str, ...]:
    no_cost = "unknown" if each.won.count else "-"
    return (
        each.model,
        f"{each.entries:,}",
        f"{each.failed:,}",
        _share(each.passed) if each.passed else "-",
        _share(each.won),
        _interval(each.won),
        no_cost if each.cost_per_win_usd is None else f"${each.cost_per_win_usd:.4f}",
    )


def _share(rate: Rate) -> str:
    return f"{rate.rate:.0%} ({rate.count:,}/{rate.out_of:,})"


def _interval(rate: Rate) -> str:
    return f"{rate.low:.0%} to {rate.high:.0%}"
