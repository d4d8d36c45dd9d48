"""The command that runs the HTTP API and the page."""

import logging
import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from council.cli import output
from council.cli.options import LogAs
from council.errors import CouncilError

_EXTRA = ("fastapi", "starlette", "uvicorn", "sse_starlette", "prometheus_client")


def serve(
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8765,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    root: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="A folder that requests may use; repeat it. Default: this repository."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name that it is reached by; repeat it.")
    ] = None,
    log_format: LogAs = "text",
) -> None:
    """Serve the page and the HTTP API."""
    from council.config.providers import secret_values
    from council.logs import log_to_stderr
    from council.masking import MASK, mask_secrets
    from council.producer.producer import Producer
    from council.repo.locate import find_root

    try:
        from council.service import server
        from council.service.roots import Roots
    except ModuleNotFoundError as error:
        if error.name not in _EXTRA:
            raise
        raise CouncilError(
            "`council serve` needs the extra council[serve]. In council's source folder, run "
            '`uv tool install ".[serve,mcp]"`.'
        ) from None

    token, is_fresh = server.take_token()
    here = find_root(Path.cwd())
    folders = [each.expanduser() for each in root] if root else [here] if here else []
    roots = Roots(folders)
    log = logging.getLogger("council.service")
    producer = Producer(cwd=(folders[0] if folders else Path()).resolve(), notify=log.info)
    keys = secret_values(producer.settings, os.environ)
    log_to_stderr(log_format, lambda text: mask_secrets(text, keys).replace(token, MASK))
    if not folders:
        log.warning("This is no repository and there is no --root, so requests can name none.")
    server.serve(
        producer,
        roots,
        host=host,
        port=port,
        token=token,
        allowed_hosts=allow_host or (),
        announce=lambda address: _announce(address, token, is_fresh=is_fresh),
    )


def _announce(address: str, token: str, *, is_fresh: bool) -> None:
    import threading
    import webbrowser
    from urllib.parse import quote

    # A browser never sends the part after #, so no proxy can log it.
    link = f"{address}#token={quote(token, safe='')}"
    if is_fresh:
        output.result(link)
    else:
        output.result(f"{address} (for the page, add #token= and the value of COUNCIL_TOKEN)")
    if sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
