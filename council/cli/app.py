"""The `council` command, with every subcommand registered."""

from typing import Annotated

import typer

from council.cli import output
from council.cli.commands import (
    catalog,
    evaluate,
    fleet,
    flows,
    jobs,
    mcp,
    models,
    patches,
    plan,
    report,
    serve,
    setup,
    start,
    tasks,
)

app = typer.Typer(
    rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        output.result(f"council {version('council')}")
        raise typer.Exit


@app.callback()
def council(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Give one task to several LLM agents; get back one judged answer or one tested patch."""
    if context.invoked_subcommand != "apply":  # It decides for itself.
        patches.settle_checkouts()


for command in (
    *(start.compete, start.ask, start.review, start.run, start.replay),
    *(flows.flow, flows.approve, flows.reject, catalog.strategies),
    *(jobs.jobs, jobs.show, jobs.watch, jobs.wait, jobs.cancel, jobs.stats, jobs.gc),
    *(plan.plan, tasks.tasks),
    *(patches.apply, patches.checkout, report.report),
    evaluate.eval,
    *(fleet.worker, fleet.workers, fleet.main),
    serve.serve,
    mcp.mcp,
    *(setup.init, setup.config, models.models, setup.doctor, setup.demo),
):
    # Left to itself, the list of commands cuts each sentence short.
    app.command(short_help=(command.__doc__ or "").partition(". ")[0].rstrip(".") + ".")(command)
