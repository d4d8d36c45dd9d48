"""Looks up lines in a snapshot. They are read from git, so no path or link can lead out of it."""

from collections.abc import Collection, Sequence

from council.records.review import Excerpt
from council.repo.private import PrivateRepo
from council.text import one_line, path_as_text

_AROUND = 4
_LINE_CHARS = 300


def read_excerpts(repo: PrivateRepo, commit: str, places: Sequence[tuple[str, int]]) -> list[Excerpt | None]:
    """For each file and line, the lines around it, or None if there is no such line."""
    entries = (record.split("\t", 1) for record in repo.git.records("ls-tree", "-r", "-z", commit))
    ids = {path_as_text(path): about.split()[2] for about, path in entries}
    paths = [_path_among(ids, name) for name, _ in places]
    lines = {path: _lines(*repo.read_blobs([ids[path]])) for path in set(paths) if path}

    def excerpt(path: str | None, line: int) -> Excerpt | None:
        if not path or not 1 <= line <= len(lines[path]):
            return None
        first = max(1, line - _AROUND)
        return Excerpt(
            file=path, first_line=first, lines=tuple(map(_shown, lines[path][first - 1 : line + _AROUND]))
        )

    return [excerpt(path, line) for path, (_, line) in zip(paths, places, strict=True)]


def _path_among(paths: Collection[str], name: str) -> str | None:
    """The path that a model meant. It may write one as a diff does, or in full as its shell shows it."""
    parts = [part for part in name.strip().split("/") if part not in ("", ".")]
    dropped = len(parts) if name.startswith("/") else 2 if parts[:1] in (["a"], ["b"]) else 1
    return next((path for start in range(dropped) if (path := "/".join(parts[start:])) in paths), None)


def _lines(content: bytes) -> list[bytes]:
    """A file's lines as git counts them. An empty file has a first line, so that it can be pointed at."""
    return content.removesuffix(b"\n").split(b"\n")


def _shown(line: bytes) -> str:
    text = line[: 4 * _LINE_CHARS].decode(errors="replace").rstrip("\r").replace("\0", "\ufffd")
    return text if len(text) <= _LINE_CHARS else one_line(text, _LINE_CHARS)
