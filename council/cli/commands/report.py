"""A job as a document."""

from typing import Annotated, Literal

from typer import Option

from council.cli import output
from council.cli.options import JobName


def report(
    job: JobName = None,
    form: Annotated[
        Literal["html", "markdown", "sarif"],
        Option(
            "--format",
            case_sensitive=False,
            help="One self-contained page, text for a pull request, or a review's findings.",
        ),
    ] = "markdown",
) -> None:
    """Print a job as Markdown, HTML or SARIF."""
    from council.masking import mask_url
    from council.views.html import write_html
    from council.views.job import sections, title
    from council.views.markdown import write_markdown
    from council.views.sarif import write_sarif

    producer = output.connect()
    found = producer.store.jobs.get(producer.resolve(job))
    if job is None:
        output.say(f"Reporting on job {found.id}, your last from here.")
    if form == "sarif":
        output.result(write_sarif(found))
        return
    verify = producer.store.jobs.spec(found.id).verify
    write = write_html if form == "html" else write_markdown
    output.result(write(title(found), sections(found, verify and mask_url(verify))))
