"""A checkout, worktrees of it, and shells in them."""

import asyncio
import contextlib
import itertools
import os
import shutil
import subprocess

import pytest

from council.records.project import Project, Snapshot
from workers.shell.cores import OwnCores
from workers.shell.sandbox import why_no_sandbox
from workers.shell.shells import Shells


def need_sandbox():
    if why := why_no_sandbox():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        if text.startswith("#!"):
            (root / name).chmod(0o755)


def fingerprint(root):
    return {path: (path.lstat().st_size, path.lstat().st_mtime_ns) for path in root.rglob("*")}


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


class Bench:
    def __init__(self, root, sandbox, cores=None, redis=()):
        self.root = root
        self.checkout = root / "checkout"
        (self.checkout / ".git").mkdir(parents=True, exist_ok=True)
        self.cache = root / "the cache"
        self.shells = Shells(
            self.cache / "shell",
            sandbox=sandbox,
            hidden=[self.cache],
            secret_names=["MY_MODEL_KEY"],
            beside_checkout=True,
            find_redis=lambda: redis,
            cores=OwnCores(cores),
        )
        self._numbers = itertools.count()

    @contextlib.asynccontextmanager
    async def shell(self, files=None, *, commit="0" * 40, readable=(), **project):
        """The shell gets `path`, which is where its worktree is for the test."""
        folder = self.cache / f"leg-{next(self._numbers)}"
        (folder / "tree").mkdir(parents=True)
        write(folder / "tree", files or {})
        project = {"checkout": str(self.checkout), "snapshot": Snapshot(commit=commit, packs=())} | project
        async with self.shells.open(Project(**project), folder / "tree", folder / "own", readable) as shell:
            shell.path = folder / "tree"
            yield shell
        shutil.rmtree(folder)

    async def run(self, command, files=None, timeout=60, **project):
        async with self.shell(files, **project) as shell:
            return await shell.run(command, timeout)


def make_virtualenv(folder, python, source):
    """With a package `library`, a script `check`, and `source` installed as editable."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    write(packages, {"library.py": "NAME = 'library'", "__editable__.app.pth": f"{source}\n"})
    script = f"#!{folder}/bin/python\nimport app, library\nprint(app.NAME, library.NAME)\n"
    write(folder, {"bin/check": script})
    return packages
