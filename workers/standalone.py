"""Starts one of our standard-library-only modules as a program of its own.

Its source is compiled once, and the interpreter is the one behind the virtualenv, so that it still starts
while council is being reinstalled.
"""

import inspect
import marshal
import sys
from pathlib import Path
from types import ModuleType

_PYTHON = str(Path(sys.executable).resolve())
_LOADER = "import marshal, sys; exec(marshal.load(sys.stdin.buffer))"


class Standalone:
    """The command line and the input that start such a module."""

    def __init__(self, module: ModuleType) -> None:
        self.argv = (_PYTHON, "-I", "-S", "-c", _LOADER, module.__name__)
        self.preamble = marshal.dumps(compile(inspect.getsource(module), module.__name__, "exec"))
        """To be written to its stdin first."""
