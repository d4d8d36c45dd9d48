"""A repository's notes for agents: the AGENTS.md, or else the CLAUDE.md, of each folder.

They are read from the snapshot and never from a worktree, so no member can write its judge's rules.
"""

import html
import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from council.repo.private import PrivateRepo
from council.text import escape_tags

MAX_CHARS = 32_768
"""The most that one message shows."""
_LEAST_CHARS = 500
_NAMES = ("AGENTS.md", "CLAUDE.md")


@dataclass(frozen=True)
class Conventions:
    """The text of each such file, by its path."""

    files: Mapping[str, str] = field(default_factory=dict)
    unreadable: Sequence[str] = ()

    def over(self, paths: Iterable[str]) -> list[str]:
        """The files that govern any of these paths, outermost first. The root's governs everything."""
        places = {place for path in map(PurePosixPath, paths) for place in (path, *path.parents)}
        places.add(PurePosixPath())
        found = (name for name in self.files if PurePosixPath(name).parent in places)
        return sorted(found, key=lambda name: (name.count("/"), name))

    def render(self, names: Sequence[str], chars: int) -> str:
        """These files, fenced, sharing `chars` of text. Those for which that is too little are only named."""
        left = min(chars, MAX_CHARS)
        shown, others = names[: max(1, left // _LEAST_CHARS)], names[max(1, left // _LEAST_CHARS) :]
        blocks = dict.fromkeys(shown, "")
        for served, name in enumerate(sorted(shown, key=lambda name: len(self.files[name]))):
            text = self.files[name][: left // (len(shown) - served)]
            left -= len(text)
            body = escape_tags(text, "conventions") + (
                "" if text == self.files[name] else "\n[The rest is in the file.]"
            )
            blocks[name] = f'<conventions file="{html.escape(name)}">\n{body}\n</conventions>'
        rest = [f"Not shown: {html.escape(', '.join(others)[:_LEAST_CHARS])}"] if others else []
        return "\n".join([*blocks.values(), *rest])


def read_conventions(repo: PrivateRepo, commit: str) -> Conventions:
    paths = repo.git.records("ls-tree", "-r", "-z", "--name-only", commit)
    found = sorted(path for path in paths if path.rpartition("/")[2] in _NAMES and path.isprintable())
    by_folder: dict[str, tuple[str, str]] = {}
    unreadable = []
    for path, data in _contents(repo, commit, found):
        if b"\0" in data:
            unreadable.append(path)
        elif text := data.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip():
            by_folder.setdefault(path.rpartition("/")[0], (path, text[: MAX_CHARS + 1]))
    return Conventions(dict(by_folder.values()), unreadable)


def _contents(repo: PrivateRepo, commit: str, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """Each file's bytes. One is often a link to the other, which git follows within the commit only."""
    names = os.fsencode("".join(f"{commit}:{path}\n" for path in paths))
    batch = ("cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
    output = io.BytesIO(repo.git.run(*batch, stdin=names) if paths else b"")
    for path in paths:
        kind, size = output.readline().rsplit(maxsplit=1)
        data = output.read(int(size) + 1)[:-1] if size.isdigit() else b""
        if kind == b"blob":
            yield path, data
