"""What is printed before and after a job."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from council.cli.display import evidence
from council.cli.display.columns import columns
from council.cli.display.phases import how_to_answer, phase_answers, phase_table
from council.cli.display.tasks import task_details, task_table
from council.cli.display.vote import vote_lines
from council.errors import ExitCode
from council.records.job import JobSpec
from council.records.models import ModelName, join_harness
from council.records.result import Attempt, Job, JobSummary, Leg, Worker
from council.records.transcript import Step
from council.records.usage import Usage
from council.routing.tiers import step_cap


def roster(spec: JobSpec) -> str:
    limits = spec.limits
    budget = f"{limits.budget_tokens:,} tokens" if limits.budget_tokens else "no token limit"
    budget += f", ${limits.budget_usd:g}" if limits.budget_usd else ""
    budget += f", {limits.deadline:g} s in all" if limits.deadline else ""
    most = sorted({step_cap(member, limits).steps for member in spec.members})
    caps = (
        f"{budget}, {limits.max_children} children, {limits.max_concurrency} at once, "
        f"{' or '.join(map(str, most))} steps and {limits.leg_minutes:g} minutes a leg"
    )
    head = f"Job {spec.id}: {spec.strategy}, {len(spec.members)} members, seed {spec.seed}. Caps: {caps}."
    if not spec.dry_run:
        return head
    seats = [(each.name, ", ".join(each.models), each.role or "") for each in (*spec.members, *spec.judges)]
    seats += [("main", spec.main, "")] if spec.main else []
    return f"{head}\n{indent(columns(seats), '  ')}"


def summary(job: Job) -> str:
    lines = ["", _leg_table(job)] if job.legs else []
    lines += [line for leg in job.legs for line in _failures(leg)]
    if job.exit_code is ExitCode.VERIFICATION_FAILED:
        lines += [line for leg in job.legs for line in evidence.verify_output(leg)]
    lines += [line for leg in _ranked(job) for line in evidence.notes(leg)]
    return "\n".join([*lines, *phase_table(job), *task_table(job), "", *_conclusion(job)])


def next_step(job: Job) -> str | None:
    if waiting := how_to_answer(job):
        return waiting
    steps = []
    if job.patch:
        steps.append(f"Apply it with `council apply {job.id}`.")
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


def details(job: Job) -> str:
    replaying = f", a replay of {job.replay_of}" if job.replay_of else ""
    lines = [f"Job {job.id}: {job.strategy}, {job.status}, seed {job.seed}{replaying}", _short(job.task, 300)]
    lines += ["", _leg_table(job)] if job.legs else []
    for leg in _ranked(job):
        about = [
            *_failures(leg),
            *(() if job.tasks else _offer(leg)),  # There, a leg's files include earlier tasks'.
            *evidence.verify_output(leg),
            *evidence.notes(leg),
            *_judgments(leg),
        ]
        lines += ["", *about] if about else []
    lines += evidence.matrix(_ranked(job))
    lines += [*phase_table(job), *phase_answers(job), *task_table(job), *task_details(job)]
    lines += ["", *(f"warning: {each}" for each in job.warnings), *_conclusion(job)]
    return "\n".join([*lines, *filter(None, [next_step(job)])])


def transcripts(leg: Leg, attempts: Sequence[Sequence[Step]]) -> str:
    lines = []
    for number, (attempt, steps) in enumerate(zip(leg.attempts, attempts, strict=True), 1):
        lines.append(f"Attempt {number}, on {attempt.model}")
        for step in sorted(steps, key=lambda step: step.conversation):
            calls = [f"{call.name} {call.arguments}" for call in step.calls if step.role == "assistant"]
            title = " ".join(
                filter(None, [step.conversation, step.role, "(cut off)" if step.cut_off else ""])
            )
            lines += ["", f"[{title}]", indent("\n".join(filter(None, [step.text, *calls])), "  ")]
        lines.append("")
    return "\n".join(lines)


def job_list(jobs: Sequence[JobSummary]) -> str:
    rows = [
        (
            job.id,
            f"{job.created.astimezone():%Y-%m-%d %H:%M}",
            job.strategy,
            job.status,
            f"{job.tokens:,}",
            _short(job.task, 50),
        )
        for job in jobs
    ]
    return columns([("job", "submitted", "strategy", "status", "tokens", "task"), *rows])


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


def _ranked(job: Job) -> list[Leg]:
    place = {leg: index for index, leg in enumerate(job.ranking)}
    return sorted(job.legs, key=lambda leg: place.get(leg.id, len(place)))


def _leg_table(job: Job) -> str:
    rows = [
        (
            "*" if leg.id == job.winner else "",
            leg.id,
            " -> ".join(join_harness(leg.harness, _as_run(attempt)) for attempt in leg.attempts),
            leg.ending + (", reused" if leg.reused_from else ", resumed" if leg.resumed_from else ""),
            "-" if leg.verified is None else leg.verification,
            "unknown" if leg.usage.unknown else f"{leg.usage.spent:,}",
            _cost(leg.usage),
        )
        for leg in _ranked(job)
    ]
    return columns([("", "leg", "model", "status", "verify", "tokens", "cost"), *rows])


def _as_run(attempt: Attempt) -> str:
    name = ModelName.parse(attempt.model)
    moved = attempt.effort not in (None, name.thinking)
    return f"{name.plain}:{attempt.effort} (for {name.thinking})" if moved else attempt.model


def _failures(leg: Leg) -> Iterator[str]:
    for skip in leg.skipped:
        yield f"{leg.id} skipped {skip.model}: {skip.reason}."
    for attempt in leg.attempts:
        if attempt.failure and attempt.failure != "abort":
            yield f"{leg.id} on {attempt.model} failed ({attempt.failure}): {attempt.error}"
    if leg.error and not leg.attempts:
        yield f"{leg.id} did not run: {leg.error}"
    if leg.recovery_skipped:
        yield f"{leg.id} was not run again: {leg.recovery_skipped}."


def _offer(leg: Leg) -> Iterator[str]:
    if leg.files:
        yield f"{leg.id} changed " + ", ".join(
            f"{each.path} (+{each.added} -{each.removed})" for each in leg.files
        )
    elif leg.text and leg.kind == "member":
        yield f"{leg.id} said: {_short(leg.text, 300)}"


def _judgments(leg: Leg) -> Iterator[str]:
    for judgment in leg.verdict.judgments if leg.verdict else ():
        choice = f"chose {judgment.winner}" if judgment.winner else "accepted none"
        yield f"{leg.id} read {', '.join(judgment.order)} and {choice}: {judgment.reason}"


def _conclusion(job: Job) -> Iterator[str]:
    yield from evidence.judging(job)
    yield from vote_lines(job)
    if job.winner:
        title = "Winner" if job.status == "done" else f"{job.status.capitalize()}, with a best candidate"
        yield f"{title}: {job.winner} (decided by {job.decided_by}). {job.reason}"
    elif job.reason:
        yield f"{job.status.capitalize()}: {job.reason}"
    classes = {attempt.retention for leg in job.legs for attempt in leg.attempts}
    if classes - {None, "unknown"}:
        yield f"Least private retention used: {job.retention}."
    usage = job.usage
    cached = f", and {usage.cache_read:,} read from cache" if usage.cache_read else ""
    estimate = f" {usage.caveat}" if usage.caveat else ""
    spent = f"{usage.spent:,} tokens in {usage.requests} requests{cached}"
    if usage.unknown:
        spent = f"{spent}, and an unknown amount" if usage.requests else "an unknown amount"
        spent += " through unmetered members"
    yield f"Spent {spent}. Cost: {_cost(usage)}.{estimate}"
    if tiers := job.usage_by_tier.items():
        yield (
            "By tier: "
            + "; ".join(f"{tier} {each.spent:,} tokens, {_cost(each)}" for tier, each in tiers)
            + "."
        )


def _cost(usage: Usage) -> str:
    return "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"


def _short(text: str, width: int) -> str:
    words = " ".join(text[: width * 4].split())
    return words if len(words) <= width else f"{words[: width - 3]}..."
