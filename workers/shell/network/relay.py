"""A program that runs a command within the sandbox, and carries its connections out to the worker.

Its arguments are a JSON list of pairs, then the command. Each pair is an address to listen on, a loopback
port or a socket's path, and the worker's socket that it leads to. It imports only the standard library.
"""

import contextlib
import errno
import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

LAST_BYTES_SECONDS = 1

carrying: set[threading.Thread] = set()


def pump(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def carry(client: socket.socket, path: str) -> None:
    with contextlib.suppress(OSError), client, socket.socket(socket.AF_UNIX) as worker:
        if client.family != socket.AF_UNIX:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        worker.connect(path)
        replies = threading.Thread(target=pump, args=(worker, client), daemon=True)
        replies.start()
        pump(client, worker)
        carrying.discard(threading.current_thread())
        replies.join()


def forward(listener: socket.socket, path: str) -> None:
    while True:
        thread = threading.Thread(target=carry, args=(listener.accept()[0], path), daemon=True)
        carrying.add(thread)
        thread.start()


def listen(address: int | str) -> list[socket.socket]:
    if isinstance(address, int):
        listeners = [socket.create_server(("127.0.0.1", address))]
        with contextlib.suppress(OSError):  # The kernel may have no IPv6.
            listeners.append(socket.create_server(("::1", address), family=socket.AF_INET6))
        return listeners
    path = Path(address).resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
    except OSError as error:
        if error.errno == errno.EROFS:  # The sandbox does not cover it, so the real one is in reach.
            return []
        raise
    return [socket.create_server(str(path), family=socket.AF_UNIX)]


def main(pairs: str, *argv: str) -> int:
    for address, path in json.loads(pairs):
        for listener in listen(address):
            threading.Thread(target=forward, args=(listener, path), daemon=True).start()
    code = subprocess.call(argv)
    deadline = time.monotonic() + LAST_BYTES_SECONDS
    while carrying and time.monotonic() < deadline:  # A client may write and exit at once.
        time.sleep(0.01)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
