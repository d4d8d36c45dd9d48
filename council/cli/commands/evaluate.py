"""The command that measures arms against each other."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from council.cli import output
from council.cli.options import AsJson
from council.errors import ExitCode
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


def eval(
    suite: Annotated[Path, Argument(metavar="SUITE", help="A YAML file of arms and tasks.")],
    budget_tokens: Annotated[
        int | None,
        Option(metavar="N", help="For the whole run, resumed or not; 0 is no limit. Default: 1,000,000."),
    ] = None,
    run: Annotated[str, Option(metavar="NAME", help="A new name starts afresh.")] = "default",
    rescore: Annotated[bool, Option("--rescore", help="Only score what is there; ask no model.")] = False,
    as_json: AsJson = False,
) -> int:
    """Measure arms on a suite of tasks with hidden checks. Run it again to resume."""
    from council.cli.display.progress import show_progress
    from council.config.settings import load_settings
    from council.evaluation.run import run_suite
    from council.evaluation.suite import read_suite
    from council.repo.locate import find_root

    tasks = read_suite(suite)
    budget = load_settings(find_root(Path.cwd()), {"budget_tokens": budget_tokens}).budget_tokens
    report = run_suite(
        output.connect(), tasks, name=run, budget_tokens=budget, rescore=rescore, show=show_progress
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
        output.report(_table(report))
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


def _cell(estimate: "Estimate | None", form: str, absent: str) -> str:
    if estimate is None:
        return absent
    interval = f" ({' to '.join(map(form.format, estimate.interval))})" if estimate.interval else ""
    return form.format(estimate.value) + interval
