"""Which files a task is about, judged from its words and the paths it names."""

import math
import re
from collections import Counter
from pathlib import PurePosixPath

from workers.agent.tool import ToolError
from workers.agent.workspace_files import UNDECODABLE, WorkspaceFiles, displayed

_MAX_FILES_READ = 2_000
_MAX_FILES_SHOWN = 12
_NAMED = 1_000.0


def relevant_files(worktree: WorkspaceFiles, task: str, room: int) -> dict[str, str]:
    """Whole files by name, the most relevant first, in at most `room` bytes."""
    words, paths = _words(task), _paths(task, worktree)
    names = [worktree.name_of(path) for path in worktree.files(worktree.root)]
    by_name = {name: _NAMED * _is_named(name, paths) + 3 * len(words & _words(name)) for name in names}
    # Hidden files hold settings and secrets more often than the code in question.
    names = [name for name in names if by_name[name] >= _NAMED or "/." not in f"/{name}"]
    names.sort(key=lambda name: -by_name[name])
    texts = {name: text for name in names[:_MAX_FILES_READ] if (text := _text(worktree, name, room))}

    shared = {name: words & _words(text) for name, text in texts.items()}
    files_with = Counter(word for found in shared.values() for word in found)
    score = {
        name: by_name[name] + math.fsum(math.log(1 + len(texts) / files_with[word]) for word in found)
        for name, found in shared.items()
    }
    # A test names the module it tests, which the task often does not.
    for best in sorted(texts, key=lambda name: -score[name])[:3]:
        mentioned, bonus = set(re.findall(r"[\w-]+", texts[best])), score[best] / 2
        for name in texts:
            if name != best and PurePosixPath(name).stem in mentioned:
                score[name] += bonus

    ranked = sorted(texts, key=lambda name: -score[name])
    chosen: dict[str, str] = {}
    for name in [name for name in ranked if score[name]] or ranked:
        size = len(f"{name}\n```\n{texts[name]}```\n\n".encode())
        if size <= room and len(chosen) < _MAX_FILES_SHOWN:
            chosen[name] = texts[name]
            room -= size
    return chosen


def named_files(worktree: WorkspaceFiles, task: str, files: dict[str, str]) -> dict[str, str]:
    """Those of `files` that the task names, other than tests."""
    paths = _paths(task, worktree)
    return {name: text for name, text in files.items() if _is_named(name, paths) and not is_test(name)}


def is_test(name: str) -> bool:
    return bool({"test", "tests", "spec", "conftest"} & _words(name))


def _text(worktree: WorkspaceFiles, name: str, room: int) -> str | None:
    """A file's text, or None if it could not be shown and written back exactly."""
    path = worktree.root / name
    try:
        if not name.isprintable() or "`" in name or path.stat().st_size > room:
            return None
        text = displayed(worktree.read(path))
    except (ToolError, OSError):
        return None
    return None if UNDECODABLE in text else text.replace("\r\n", "\n")


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]{3,}(?![a-z])|[^\W\d_][^\W\d_A-Z]{2,}", text)}


def _paths(task: str, worktree: WorkspaceFiles) -> set[str]:
    tokens = re.findall(r"[\w./-]+", worktree.with_relative_paths(task))
    return {token.removeprefix("./").rstrip(".") for token in tokens}


def _is_named(name: str, paths: set[str]) -> bool:
    return name in paths or PurePosixPath(name).name in paths
