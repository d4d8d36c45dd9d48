"""stdin as an attached file, and the warning for piped input that nothing will read."""

import array
import fcntl
import os
import select
import stat
import sys
import termios
from collections.abc import Sequence

from council.cli import output
from council.errors import CouncilError

_NAMES = ("-", "/dev/stdin", "/dev/fd/0")


def holds_task(task: str | None) -> bool:
    """Whether this TASK argument is read from stdin."""
    if task is None:
        return sys.stdin is not None and not sys.stdin.isatty()
    return task == "-" or (task.startswith("@/") and task[1:] in _NAMES)


def attach_stdin(files: Sequence[str] | None, *, holds_task: bool) -> list[str | tuple[str, bytes]]:
    """The files, with what stdin holds in place of `-`. If nothing asks for stdin, it stays unread."""
    files = files or []
    if not any(name in _NAMES for name in files):
        if not holds_task and _may_hold_input():
            output.say(
                "warning: the input piped to council is not read. To attach it, add `--file -`. "
                "To silence this, add `< /dev/null`."
            )
        return list(files)
    if holds_task:
        raise CouncilError(
            "--file -: stdin cannot hold both the task and a file. Give TASK as text or @FILE."
        )
    piped = ("stdin", _read())
    return [piped if name in _NAMES else name for name in files]


def _read() -> bytes:
    from council.attachments.files import MAX_FILE_BYTES

    if sys.stdin is None:
        raise CouncilError("--file -: stdin is closed. Pipe the file in, or give its path.")
    if sys.stdin.isatty():
        output.say("Reading the file to attach from the terminal. End it with Ctrl-D.")
    return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)


def _may_hold_input() -> bool:
    """Whether stdin may hold input. Nothing is read, since the script that runs council may need it."""
    try:
        status = os.fstat(descriptor := sys.stdin.fileno())
    except (AttributeError, OSError, ValueError):  # It is closed.
        return False
    if stat.S_ISREG(status.st_mode):
        return status.st_size > os.lseek(descriptor, 0, os.SEEK_CUR)
    if not stat.S_ISFIFO(status.st_mode):
        return False
    if not select.select([descriptor], [], [], 0)[0]:
        return True  # Its writer has yet to write, or to close it.
    fcntl.ioctl(descriptor, termios.FIONREAD, waiting := array.array("i", [0]))
    return waiting[0] > 0
