"""A local service, as a database is to a test suite."""

import socketserver
import threading
from contextlib import contextmanager


class Counting(socketserver.StreamRequestHandler):
    def handle(self):
        if size := len(self.rfile.read()):
            self.wfile.write(str(size).encode())


@contextmanager
def service(path=None):
    """Yields its port, or `path`. It answers with the number of bytes that it was sent."""
    kind = socketserver.UnixStreamServer if path else socketserver.TCPServer
    with kind(str(path) if path else ("127.0.0.1", 0), Counting) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield str(path) if path else server.server_address[1]
        server.shutdown()
