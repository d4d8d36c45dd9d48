"""Whether a task may change a file."""

import re
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

from pathspec import PathSpec

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_ALTERNATIVES = 256


def in_scope(path: str, files: Sequence[str]) -> bool:
    """Whether a path is among `files`: paths, folders or globs from the root. An empty list allows all."""
    path, files = normalize("NFC", path), [normalize("NFC", entry) for entry in files]
    # Brackets are part of many real names, such as app/[id]/page.tsx.
    named = any(f"{path}/".startswith(f"{entry.strip('/')}/") for entry in files if "[" in entry)
    return not files or named or _globs(tuple(files)).match_file(path)


@lru_cache(maxsize=16)
def _globs(files: tuple[str, ...]) -> PathSpec:  # type: ignore[type-arg]
    lines = ["**"] if all(entry.startswith("!") for entry in files) else []
    for entry in (each for typed in files for each in _alternatives(typed)):
        glob = entry.removeprefix("!").removeprefix("./").lstrip("/")
        lines.append(f"{'!' if entry.startswith('!') else ''}/{'**' if glob in ('', '.') else glob}")
    return PathSpec.from_lines("gitignore", filter(_is_a_glob, lines))


def _is_a_glob(line: str) -> bool:
    """Whether it is a valid pattern. The brackets of app/[user-id] are no range of characters."""
    try:
        PathSpec.from_lines("gitignore", [line])
    except (re.error, ValueError):
        return False
    return True


def _alternatives(glob: str) -> list[str]:
    globs = [glob]
    while len(globs) < _MOST_ALTERNATIVES and (braces := _BRACES.search(globs[0])):
        first = globs.pop(0)
        globs += [first.replace(braces[0], choice.strip(), 1) for choice in braces[1].split(",")]
    return globs
