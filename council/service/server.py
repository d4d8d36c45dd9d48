"""The token, the socket and the running server."""

import logging
import os
import re
import secrets
import signal
import socket
from collections.abc import Callable, Sequence

import uvicorn

from council.errors import CouncilError
from council.producer.producer import Producer
from council.service.app import make_app
from council.service.guard import Guard, host_name
from council.service.request_log import logging_requests
from council.service.roots import Roots

log = logging.getLogger(__name__)

MIN_TOKEN_CHARACTERS = 16
_SECONDS_TO_FINISH = 5


def take_token() -> tuple[str, bool]:
    """The token, and whether it is a fresh one. It leaves the environment, so that no worker inherits it."""
    given = os.environ.pop("COUNCIL_TOKEN", "").strip()
    if given and not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_CHARACTERS},}}", given):
        raise CouncilError(
            f"COUNCIL_TOKEN needs at least {MIN_TOKEN_CHARACTERS} ASCII characters, without spaces. "
            "Make one with `openssl rand -hex 24`, or unset it for a fresh one."
        )
    return given or secrets.token_urlsafe(32), not given


def serve(
    producer: Producer,
    roots: Roots,
    *,
    host: str,
    port: int,
    token: str,
    allowed_hosts: Sequence[str],
    announce: Callable[[str], None],
) -> None:
    """Serve until SIGTERM or Ctrl-C. `announce` is given the address once it takes connections."""
    for name in allowed_hosts:
        if not host_name(name):
            raise CouncilError(
                f"--allow-host {name!r} should be NAME or NAME:PORT, as in council.example.com."
            )
    host = host.strip().strip("[]")
    if not host:
        raise CouncilError("--host is empty. Give an address, or leave it out for this machine only.")
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    app = Guard(make_app(producer, roots), token, shown, [name.lower() for name in allowed_hosts])
    config = uvicorn.Config(
        logging_requests(app),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    with _listen(host, port) as listener:
        _ = producer.store  # Opened here, or the first requests would race to open it.
        # uvicorn sends itself the signal again once it has stopped, which would end the process unclean.
        signal.signal(signal.SIGTERM, server.handle_exit)
        address = f"http://{shown}:{listener.getsockname()[1]}/"
        log.info("Serving at %s", address, extra={"action": "server_ready"})
        announce(address)
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise CouncilError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
