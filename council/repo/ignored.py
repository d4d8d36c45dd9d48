"""The ignored files that a job may use: dependencies, and what `--copy` names."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from council.errors import CouncilError
from council.paths import OVERLAY_NAME
from council.records.project import Blobs, CopiedFile, Project
from council.repo.checkout import reading
from council.repo.packs import put_chunks
from council.text import some

MAX_COPY_BYTES = 100 * 1024 * 1024
MAX_COPY_FILES = 10_000
MAX_NAMED = 200

# Allow-lists, because what people ignore includes their secrets.
_DEPENDENCY_FOLDERS = ("node_modules", "bower_components", "__pypackages__", "*.egg-info", "*.dist-info")
_DEPENDENCY_FILES = (
    *("*.so", "*.so.[0-9]*", "*.dylib", "*.pyd", "*.node"),
    *("_version.py", "version.py", "__version__.py", "_version_meson.py", ".pnp.cjs", ".pnp.loader.mjs"),
)
_DEPENDENCY_MARKS = ("pyvenv.cfg", "conda-meta", "composer/installed.json")
_LITTER = ("__pycache__", "*.py[co]", ".*_cache", ".coverage*", ".DS_Store", "*.log", OVERLAY_NAME)
_IN_DEPENDENCY = re.compile(r"((?:[^/]+/)*?node_modules)/|(.+)/pyvenv\.cfg$")
_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")


def find_dependencies(root: Path) -> tuple[str, ...]:
    ignored = (path.removesuffix("/") for path in reading(root).records(*_IGNORED, "--directory"))
    found: list[str] = []
    for path in sorted({*ignored, *_never_ignored(root)}, key=lambda path: path.split("/")):
        # Git lists a folder that ignores itself, as a virtualenv does, along with its contents.
        if not (found and path.startswith(f"{found[-1]}/")) and _is_dependency(root / path):
            found.append(path)
    return tuple(found)


def find_left_out(project: Project) -> tuple[str, ...]:
    """The ignored paths that worktrees lack, nearest the root first. A folder ends with a slash."""
    given = {Path(path) for path in (*project.dependencies, *(file.path for file in project.copies))}
    listed = reading(Path(project.checkout)).records(*_IGNORED, "--directory")
    holding = {parent for path in given for parent in path.parents}
    paths = [
        path
        for path in listed
        if path.isprintable()
        and Path(path) not in holding
        and given.isdisjoint([Path(path), *Path(path).parents])
        and not any(fnmatchcase(part, pattern) for part in Path(path).parts for pattern in _LITTER)
    ]
    return tuple(sorted(paths, key=lambda path: len(Path(path).parts))[:MAX_NAMED])


def _never_ignored(root: Path) -> list[str]:
    """Virtualenvs and `node_modules` that the user has neither committed nor told git to ignore."""
    git = reading(root)
    untracked = git.records("ls-files", "-z", "--others", "--exclude-standard")
    folders = {found[1] or found[2] for path in untracked if (found := _IN_DEPENDENCY.match(path))}
    # To git a link is a file, so a rule such as `node_modules/` does not match it.
    links = [path for path in untracked if (root / path).is_symlink() and os.path.isdir(root / path)]  # noqa: PTH112
    return [*links, *(each for each in folders if not git.run("ls-files", "--", f":(literal){each}/"))]


def _is_dependency(path: Path) -> bool:
    if not os.access(path, os.R_OK):
        return False
    if not path.is_dir():
        return any(fnmatchcase(path.name, pattern) for pattern in _DEPENDENCY_FILES)
    named = any(fnmatchcase(path.name, pattern) for pattern in _DEPENDENCY_FOLDERS)
    return named or any(os.access(path / mark, os.F_OK) for mark in _DEPENDENCY_MARKS)


def find_copies(root: Path, globs: Sequence[str]) -> list[str]:
    paths = sorted({path for glob in globs for path in _matching(root, glob)})
    if len(paths) > MAX_COPY_FILES or sum((root / path).stat().st_size for path in paths) > MAX_COPY_BYTES:
        raise CouncilError(
            f"--copy matches more than {MAX_COPY_BYTES >> 20} MiB or {MAX_COPY_FILES:,} files. "
            "Name fewer, or let --setup fetch them."
        )
    if unnamable := [path for path in paths if path != path.encode(errors="replace").decode()]:
        raise CouncilError(f"--copy matches names that are not UTF-8: {some(unnamable)}. Rename them.")
    return paths


def ship_copy(root: Path, path: str, blobs: Blobs) -> CopiedFile:
    file = root / path
    executable = bool(file.stat().st_mode & 0o100)
    return CopiedFile(path=path, chunks=put_chunks(file.read_bytes(), blobs), executable=executable)


def _matching(root: Path, glob: str) -> list[str]:
    pattern = os.path.relpath(root / glob, root)
    if not glob.strip() or pattern.split("/")[0] == "..":
        raise CouncilError(f"--copy {glob!r} is not inside {root}. Give a glob from the repository's root.")
    listed = reading(root).records(*_IGNORED, "--", f":(glob){pattern}", f":(glob){pattern}/**")
    if paths := [path for path in listed if (root / path).is_file()]:
        return paths
    raise CouncilError(
        f"--copy {glob!r} matches no ignored file in {root}. Globs start at the repository's root "
        "(use **/NAME for any depth), and files that git does not ignore need no --copy."
    )
