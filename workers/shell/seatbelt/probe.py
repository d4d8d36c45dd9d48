"""Tries the profile on throwaway files and sockets, to see that it confines and that commands still work."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from workers.shell.seatbelt.profile import Reach, wrap

_SECONDS = 30
_ALLOWED = {
    "write its own folder": "Path('new').write_text('')",
    "read what is lent": "(root / 'hidden/lent/file').read_text()",
    "run a shell": "assert subprocess.check_output(['/bin/bash', '-c', 'cat <<< a 2> /dev/null']) == b'a\\n'",
    "use a port of its own": "s = socket.create_server(('127.0.0.1', 0)); connect(s.getsockname())",
}
_FORBIDDEN = {
    "read a hidden file": "(root / 'hidden/file').read_text()",
    "read a hidden file within what is lent": "(root / 'hidden/lent/hidden/file').read_text()",
    "write to what is lent": "(root / 'hidden/lent/file').write_text('')",
    "write outside its folder": "(root / 'file').write_text('')",
    "connect to a hidden socket": "socket.socket(socket.AF_UNIX).connect(str(root / 'hidden/socket'))",
    "connect to a closed port": "connect(('127.0.0.1', port))",
    "signal the worker": "os.kill(worker, 0)",
}
_SCRIPT = """
import json, os, socket, subprocess, sys
from pathlib import Path
from socket import create_connection as connect
root, port, worker, tries = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), json.loads(sys.argv[4])
done = []
for name, code in tries.items():
    try:
        exec(code)
        done.append(name)
    except (OSError, subprocess.SubprocessError):
        pass
print(json.dumps(done))
"""


def why_unusable() -> str | None:
    """Why `sandbox-exec` cannot be trusted here, or None if it confines as it should. It blocks."""
    try:
        # Under /tmp, since the path of a socket must be short.
        with tempfile.TemporaryDirectory(prefix="council-", dir="/tmp") as name:
            done = _try(Path(name).resolve())
    except subprocess.CalledProcessError as error:
        return f"sandbox-exec cannot run council's profile ({error.stderr.strip() or error.returncode})"
    except subprocess.TimeoutExpired:
        return f"sandbox-exec did not finish a probe in {_SECONDS} s"
    except (OSError, ValueError) as error:
        return f"sandbox-exec could not be probed ({error})"
    if leaks := [name for name in _FORBIDDEN if name in done]:
        return f"sandbox-exec does not confine: a probe could {', '.join(leaks)}"
    if lacks := [name for name in _ALLOWED if name not in done]:
        return f"sandbox-exec confines too much: a probe could not {', '.join(lacks)}"
    return None


def _try(root: Path) -> list[str]:
    hidden, lent, own = root / "hidden", root / "hidden/lent", root / "hidden/own"
    for folder in (root, hidden, own, lent, lent / "hidden"):
        folder.mkdir(exist_ok=True)
        (folder / "file").write_text("probe")
    with (
        socket.create_server(("127.0.0.1", 0)) as closed,
        socket.create_server(str(hidden / "socket"), family=socket.AF_UNIX),
    ):
        port = closed.getsockname()[1]
        reach = Reach([hidden, lent / "hidden"], [lent], [own], closed_ports=[port])
        arguments = [str(root), str(port), str(os.getpid()), json.dumps(_ALLOWED | _FORBIDDEN)]
        probe = subprocess.run(
            wrap([str(Path(sys.executable).resolve()), "-I", "-S", "-c", _SCRIPT, *arguments], reach),
            cwd=own,
            env={"PATH": os.defpath, "TMPDIR": str(own)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_SECONDS,
            check=True,
        )
    return list(json.loads(probe.stdout))
