"""A loopback server for what the scripted provider does not speak: clouds, logins and Ollama's own API."""

import json
import re
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote

from tests.support.provider import Request


class Answer(NamedTuple):
    body: object
    """Bytes are sent as they are, and anything else as JSON."""
    status: int = 200
    headers: dict | None = None


class Routes:
    """`routes` maps a pattern in the path to a function from a `Request` to an `Answer`."""

    def __init__(self, certificate=None):
        self.routes, self.requests = {}, []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Connection)
        self._server.owner = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def to(self, pattern):
        return [request for request in self.requests if re.search(pattern, request.path)]


class _Connection(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        sent, body = self.rfile.read(int(self.headers.get("content-length", 0))), {}
        with suppress(ValueError):
            body = json.loads(sent)
        request = Request(unquote(self.path), {k.lower(): v for k, v in self.headers.items()}, body)
        owner = self.server.owner
        owner.requests.append(request)
        route = next(
            (each for pattern, each in owner.routes.items() if re.search(pattern, request.path)), None
        )
        answer = route(request) if route else Answer({"error": "no such route"}, 404)
        payload = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in ({"content-type": "application/json"} | (answer.headers or {})).items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_POST = do_GET  # noqa: N815
