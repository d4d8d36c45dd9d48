"""Commands on the fleet."""

from typing import Annotated

from typer import Argument, Option

from council.cli import output
from council.cli.options import AsJson
from council.errors import CouncilError


def worker(
    concurrency: Annotated[int, Option(min=1, max=4096, metavar="N", help="Legs at once.")] = 64,
) -> None:
    """Run a worker for the fleet at COUNCIL_REDIS_URL."""
    from council.config.settings import load_settings
    from council.records.job import FLEET

    settings = load_settings()
    if settings.redis_url is None:
        raise CouncilError(
            "Set COUNCIL_REDIS_URL to the fleet's Redis. Without a fleet, commands bring their own worker."
        )
    from workers.app import serve

    serve(settings, settings.redis_url.get_secret_value(), FLEET, concurrency)


def workers(as_json: AsJson = False) -> None:
    """List the running workers, with their load, providers and versions."""
    from council.cli.display.report import worker_list

    found = output.connect().store.fleet.workers()
    if as_json:
        output.as_json([each.model_dump(mode="json") for each in found])
    elif found:
        output.report(worker_list(found))
    else:
        output.say("No worker is running.")


def main(
    model: Annotated[
        str | None, Argument(metavar="[MODEL]", help="Without it, print the one that is set.")
    ] = None,
    clear: Annotated[bool, Option("--clear", help="Have no main model.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set the model that failed legs are run again on, for running jobs too."""
    from council.producer.drafts.seating import anchored

    if model and clear:
        raise CouncilError("Give a model or --clear, not both.")
    producer = output.connect()
    if model or clear:
        producer.store.fleet.set_main(anchored(model) if model else None)
    current = producer.store.fleet.main()
    try:
        producer.check_providers([current] if current else [], producer.settings)
    except CouncilError as error:
        output.say(f"warning: {error}")
    if producer.settings.main:
        output.say(
            f"Your settings pin {producer.settings.main} as the main model of the jobs that you submit."
        )
    if as_json:
        output.as_json({"main": current})
    elif current:
        output.result(current)
    else:
        output.say("No main model is set.")
