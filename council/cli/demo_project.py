"""The repository that `council demo` works on: one real bug, easy enough for a very small model."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from council.errors import CouncilError
from council.repo.git import Git, GitError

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
        git = Git(folder)  # Without the user's config, which may sign, run hooks or name nobody.
        git.run("init", "--template=", "--initial-branch=main")
        git.run("add", "--force", *FILES)
        identity = ("-c", "user.name=council demo", "-c", "user.email=demo@example.invalid")
        git.run(*identity, "commit", "--message=Add rectangle_area")
    except (GitError, OSError) as error:
        raise CouncilError(f"Cannot build the demo in {folder}: {error}") from error
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    return Demo(TASK, f"{python} -m unittest test_shapes")
