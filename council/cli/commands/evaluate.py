"""The command that measures arms against each other."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from council.cli import output
from council.cli.options import AsJson, flag
from council.errors import CouncilError, ExitCode
from council.options import OPTIONS, JobOptions, with_parameters
from council.text import columns

if TYPE_CHECKING:
    from council.evaluation.figures import Estimate, EvalReport

_ROWS = (
    ("solved", "solved", "{:.0%}", "-"),
    ("random pick", "floor", "{:.0%}", "-"),
    ("oracle", "ceiling", "{:.0%}", "-"),
    ("gap closed", "gap_closed", "{:.0%}", "no gap"),
    ("tokens a trial", "tokens", "{:,.0f}", "-"),
    ("cost a trial", "cost_usd", "${:,.4f}", "unknown"),
    ("seconds a trial", "seconds", "{:,.1f}", "-"),
)


@with_parameters({name: flag(name) for name in ("verify", "setup", "models", "team", "judge")})
def eval(
    suite: Annotated[
        Path | None, Argument(metavar="SUITE", help="A YAML file of arms and tasks.", show_default=False)
    ] = None,
    budget_tokens: Annotated[
        int | None,
        Option(metavar="N", help="For the whole run, resumed or not; 0 is no limit. Default: 1,000,000."),
    ] = None,
    run: Annotated[str, Option(metavar="NAME", help="A new name starts afresh.")] = "default",
    rescore: Annotated[bool, Option("--rescore", help="Only score what is there; ask no model.")] = False,
    parallel: Annotated[int, Option(metavar="N", min=1, max=64, help="Trials, or commits, at once.")] = 4,
    from_history: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Write SUITE from N of this repository's commits; ask no model."),
    ] = None,
    as_json: AsJson = False,
    **given: Any,
) -> int:
    """Measure arms on a suite of tasks with hidden checks. Run it again to resume.

    The options after --json say how --from-history tests commits, and which arms it writes.
    """
    options = cast(JobOptions, {name: value for name, value in given.items() if value is not None})
    if from_history:
        if rescore or budget_tokens is not None or run != "default":
            raise CouncilError(
                "--from-history only writes a suite. --budget-tokens, --run and --rescore are for running it."
            )
        return _build(suite, from_history, options, parallel, as_json)
    for name in options:
        raise CouncilError(f"{OPTIONS[name].flags[0]} is for --from-history. Set it in the suite file.")
    if suite is None:
        raise CouncilError("Name a SUITE to run, or write one with --from-history N.")
    return _run(suite, budget_tokens, run, rescore, parallel, as_json)


def _build(suite: Path | None, count: int, options: JobOptions, parallel: int, as_json: bool) -> int:
    from council.evaluation.history.build import INTERRUPTED, build_suite

    built = build_suite(output.connect(), suite, count, options, parallel=parallel)
    output.say(
        f"Commits looked at: {built.looked_at:,}. Tasks: {built.tasks:,}. {built.stopped or ''}".strip()
    )
    for reason, commits in built.left_out.items():
        output.say(f"{commits:>6,} left out: it {reason}")
    command = f"council eval {shlex.quote(built.suite)} --budget-tokens {built.ceiling.tokens or 0}"
    output.say(f"No model was asked. {built.ceiling}\nRead the suite, and then run it: {command}")
    if as_json:
        output.as_json(built.model_dump(mode="json"))
    else:
        output.result(built.suite)
    return ExitCode.CANCELLED if built.stopped == INTERRUPTED else ExitCode.DONE


def _run(
    suite: Path, budget_tokens: int | None, name: str, rescore: bool, parallel: int, as_json: bool
) -> int:
    from council.cli.display.progress import show_progress
    from council.config.settings import load_settings
    from council.evaluation.run import run_suite
    from council.evaluation.suite import read_suite
    from council.repo.locate import find_root

    tasks = read_suite(suite)
    budget = load_settings(find_root(Path.cwd()), {"budget_tokens": budget_tokens}).budget_tokens
    report = run_suite(
        output.connect(),
        tasks,
        name=name,
        budget_tokens=budget,
        parallel=parallel,
        rescore=rescore,
        show=show_progress,
    )
    for warning in report.warnings:
        output.say(f"warning: {warning}")
    limit = f" of {budget:,}" if budget else ""
    output.say(
        f"{len(report.trials)} of {report.planned} trials are scored. "
        f"The run has spent {report.spent.spent:,}{limit} tokens."
    )
    if as_json:
        output.as_json(report.model_dump(mode="json"))
    elif report.arms:
        output.report(f"{_table(report)}\n\n{_conclusion(report)}")
    return ExitCode.DONE if report.complete else ExitCode.NEEDS_PERSON


def _table(report: "EvalReport") -> str:
    rows = [
        [title, *(_cell(getattr(arm, field), form, absent) for arm in report.arms)]
        for title, field, form, absent in _ROWS
    ]
    first = report.arms[0]
    return (
        f"{columns([['', *(arm.arm for arm in report.arms)], *rows])}\n\n"
        f"Tasks: {first.tasks}. Trials an arm: {first.trials}. In brackets: 95% intervals over tasks."
    )


def _conclusion(report: "EvalReport") -> str:
    rows = [
        [
            arm.arm,
            _cell(arm.solved, "{:.0%}", "-"),
            _cell(arm.cost_per_solved_usd, "${:,.4f}", "unknown" if arm.solved.value else "none solved"),
        ]
        for arm in report.arms
    ]
    return f"{columns([['arm', 'solved', 'cost a solved task'], *rows])}\n\n{report.recommendation.text}"


def _cell(estimate: "Estimate | None", form: str, absent: str) -> str:
    if estimate is None:
        return absent
    interval = f" ({' to '.join(map(form.format, estimate.interval))})" if estimate.interval else ""
    return form.format(estimate.value) + interval
