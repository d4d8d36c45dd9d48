"""The systems that council does not run on."""

import sys

from council.errors import CouncilError


def refuse_windows() -> None:
    """Call it before importing anything that needs POSIX, such as `fcntl`."""
    if sys.platform == "win32":
        raise CouncilError("council does not run on Windows itself. Install and run it in WSL 2.")
