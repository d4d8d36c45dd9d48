"""Commands on the fleet."""

from typing import Annotated

from typer import Argument, Option

from council.cli import output
from council.cli.options import AsJson, LogAs
from council.errors import CouncilError


def worker(
    concurrency: Annotated[
        int, Option(min=1, max=4096, metavar="N", help="Legs at once, in all its processes.")
    ] = 64,
    processes: Annotated[
        int | None,
        Option(min=1, metavar="N", help="By default one for each core, but at most one for 64 legs."),
    ] = None,
    log_format: LogAs = "text",
) -> None:
    """Run a worker for the fleet at COUNCIL_REDIS_URL."""
    from council.config.settings import fleet_url, load_own_settings
    from council.records.job import FLEET
    from workers.processes.supervisor import default_processes, supervise

    settings = load_own_settings()
    url = fleet_url(settings)
    processes = processes or default_processes(concurrency)
    if processes > concurrency:
        raise CouncilError(
            f"--processes {processes} is more than --concurrency {concurrency}, and each needs a slot."
        )
    if processes > 1:
        supervise(concurrency, processes, log_format)
    else:
        from workers.app import serve

        serve(settings, url, FLEET, concurrency, log_format=log_format)


def workers(as_json: AsJson = False) -> None:
    """List the running workers, with their load, providers and versions."""
    from council.cli.display.listings import worker_list

    found = output.connect().store.fleet.workers()
    if as_json:
        output.as_json([each.model_dump(mode="json") for each in found])
    elif found:
        output.report(worker_list(found))
    else:
        output.say("No worker is running.")


def main(
    model: Annotated[
        str | None, Argument(metavar="MODEL", help="Without it, print the one that is set.")
    ] = None,
    clear: Annotated[bool, Option("--clear", help="Have no main model.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set the model that failed legs are run again on, for running jobs too."""
    from council.config.settings import load_settings
    from council.repo.locate import find_root
    from council.routing.chains import chain_of

    if model and clear:
        raise CouncilError("Give a model or --clear, not both.")
    producer = output.connect()
    settings = producer.settings
    if model and "/" not in model:  # The alias may be the repository's.
        settings = load_settings(find_root(producer.cwd))
    if model or clear:
        producer.store.fleet.set_main(*(chain_of(model, settings) if model else ()))
    chain = producer.store.fleet.main_chain()
    try:
        producer.check_chains([chain] if chain else [], settings)
    except CouncilError as error:
        output.say(f"warning: {error}")
    if producer.settings.main:
        output.say(
            f"Your settings pin {producer.settings.main} as the main model of the jobs that you submit."
        )
    if as_json:
        output.as_json({"main": chain[0] if chain else None} | ({"chain": chain} if chain[1:] else {}))
    elif chain:
        output.result(", ".join(chain))
    else:
        output.say("No main model is set.")
