"""The program that starts an outside agent within the sandbox. It imports only the standard library.

Its argument is a folder that holds `start.json`, the agent's input, and a pipe for each of its outputs.
"""

import json
import subprocess
import sys
from pathlib import Path


def main(folder: Path) -> int:
    argv = json.loads((folder / "start.json").read_text())
    with (
        (folder / "stdin").open("rb") as stdin,
        (folder / "stdout").open("wb") as stdout,
        (folder / "stderr").open("wb") as stderr,
    ):
        try:
            code = subprocess.call(argv, stdin=stdin, stdout=stdout, stderr=stderr)
        except OSError as error:
            print(error, file=sys.stderr)
            return 126
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
