"""The program that starts an outside agent within the sandbox. It imports only the standard library.

Its argument is a folder that holds `start.json`, the agent's input, and a pipe for each of its outputs.
The sandbox has no network, so it also carries connections from a loopback port to the proxy's socket.
"""

import contextlib
import json
import socket
import subprocess
import sys
import threading
from pathlib import Path


def pump(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def carry(agent: socket.socket, path: Path) -> None:
    with contextlib.suppress(OSError), agent, socket.socket(socket.AF_UNIX) as proxy:
        proxy.connect(str(path))
        threading.Thread(target=pump, args=(agent, proxy), daemon=True).start()
        pump(proxy, agent)


def forward(listener: socket.socket, path: Path) -> None:
    while True:
        threading.Thread(target=carry, args=(listener.accept()[0], path), daemon=True).start()


def main(folder: Path) -> int:
    start = json.loads((folder / "start.json").read_text())
    if start["port"]:
        listener = socket.create_server(("127.0.0.1", start["port"]))
        threading.Thread(target=forward, args=(listener, folder / "proxy"), daemon=True).start()
    with (
        (folder / "stdin").open("rb") as stdin,
        (folder / "stdout").open("wb") as stdout,
        (folder / "stderr").open("wb") as stderr,
    ):
        try:
            code = subprocess.call(start["argv"], stdin=stdin, stdout=stdout, stderr=stderr)
        except OSError as error:
            print(error, file=sys.stderr)
            return 126
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
