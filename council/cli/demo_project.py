"""The repository that `council demo` works on: one real bug, easy enough for a very small model."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from council.errors import CouncilError

KEYLESS_MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"
KEYLESS_MEMBERS = 3
KEYLESS_SEED = 1

TASK = "rectangle_area in shapes.py is wrong. It should multiply the width by the height. Fix it."

FILES = {
    "shapes.py": """\
def rectangle_area(width, height):
    return width + height
""",
    "test_shapes.py": """\
import unittest

from shapes import rectangle_area

__unittest = True  # a failure prints its message without a stack trace


class RectangleTest(unittest.TestCase):
    def test_area(self):
        self.assertEqual(rectangle_area(3, 4), 12)
        self.assertEqual(rectangle_area(5, 1), 5)
""",
    ".gitignore": "__pycache__/\n",
}


class Demo(NamedTuple):
    """The demo's task, and the command that checks it."""

    task: str
    verify: str


def build_demo(folder: Path) -> Demo:
    """Make `folder`, which must be new or empty, a git repository whose one test fails."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise CouncilError(f"{folder} is not empty. The demo needs a new or empty folder.")
        for name, text in FILES.items():
            (folder / name).write_text(text)
    except OSError as error:
        raise CouncilError(f"Cannot build the demo in {folder}: {error.strerror}.") from error
    _git(folder, "init", "--template=", "--initial-branch=main")
    _git(folder, "add", "--force", *FILES)
    _git(folder, "commit", "--message=Add rectangle_area")
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    return Demo(TASK, f"{python} -m unittest test_shapes")


def _git(folder: Path, *arguments: str) -> None:
    """Without the user's config, which may sign, run hooks or name nobody."""
    environ = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=council demo", "-c", "user.email=demo@example.invalid"]
    try:
        subprocess.run(
            ["git", *identity, *arguments], cwd=folder, env=environ, capture_output=True, check=True
        )
    except FileNotFoundError as error:
        raise CouncilError("git is not on PATH. Install it and try again.") from error
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip()
        raise CouncilError(f"git {arguments[0]} failed in {folder}: {said}") from error
