"""A job as a document."""

from typing import Annotated, Literal

from typer import Option

from council.cli import output
from council.cli.options import JobName


def report(
    job: JobName = None,
    form: Annotated[
        Literal["html", "markdown"],
        Option("--format", case_sensitive=False, help="One self-contained page, or text for a pull request."),
    ] = "markdown",
) -> None:
    """Print a job as an HTML file or as Markdown."""
    from council.masking import mask_url
    from council.views.html import write_html
    from council.views.job import sections, title
    from council.views.markdown import write_markdown

    producer = output.connect()
    found = producer.store.jobs.get(producer.resolve(job))
    if job is None:
        output.say(f"Reporting on job {found.id}, your last from here.")
    verify = producer.store.jobs.spec(found.id).verify
    write = write_html if form == "html" else write_markdown
    output.result(write(title(found), sections(found, verify and mask_url(verify))))
