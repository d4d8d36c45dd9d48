"""Where this machine keeps later versions of a repository's code, so that the sandbox can cover them."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from council.records.project import Project
from council.repo.checkout import reading
from council.repo.git import GitError

_OWN_MODULE = re.compile(r"(?:(?:.+/)?src/|lib/)?(\w+)(?:/__init__)?\.py")


def later_copies(project: Project) -> set[Path]:
    """The checkout's other worktrees and local remotes, and its code as installed in virtualenvs."""
    root = Path(project.checkout)
    found = {path.resolve() for path in (*_other_clones(root), *_installed(root, project.dependencies))}
    return {path for path in found if path.exists() and path != root}  # The checkout is always covered.


def _other_clones(root: Path) -> Iterator[Path]:
    git = reading(root)
    yield root / git.line("rev-parse", "--git-common-dir")
    listed = f"{git.line('worktree', 'list', '--porcelain')}\n{git.line('count-objects', '-v')}"
    yield from map(Path, re.findall(r"^(?:worktree|alternate:) (/.*)", listed, re.MULTILINE))
    with suppress(GitError):  # It has no remote.
        for setting in git.records("config", "-z", "--get-regexp", r"^remote\..*\.url$"):
            yield root / setting.partition("\n")[2].removeprefix("file://")


def _installed(root: Path, dependencies: tuple[str, ...]) -> Iterator[Path]:
    """Packages named like the repository's own. An editable install has none: it points at the worktree."""
    tracked = reading(root).records("ls-files", "-z", "--", "*.py")
    names = {found[1] for found in map(_OWN_MODULE.fullmatch, tracked) if found}
    folders = [*(root / name for name in dependencies), *(Path(each).parent for each in os.get_exec_path())]
    folders.append(Path(sys.prefix))  # The sandbox lends the worker's own Python too.
    for virtualenv in (folder for folder in folders if os.access(folder / "pyvenv.cfg", os.R_OK)):
        for site in virtualenv.glob("lib/*/site-packages"):
            for name in names:
                yield from (site / name, site / f"{name}.py", *site.glob(f"__pycache__/{name}.*.pyc"))
