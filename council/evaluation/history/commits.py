"""The commits that could become tasks, by what they change and say. Nothing is run here."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from council.masking import KEY_SHAPE, MASK
from council.repo.checkout import reading
from council.text import clip_end

MAX_COMMITS = 10_000
MAX_MESSAGE_CHARS = 8000

_REFERENCE = r"(?:https?://\S+|[\w./-]*[#!]\d+|[A-Z]+-\d+|[0-9a-f]{7,64}(?: \(\".*\"\))?)"
_TRAILER = re.compile(
    r"^(?:(?:[\w-]+-(?:by|id|on)|cc|pr-url): .*"
    rf"|\w[\w -]{{,24}}: {_REFERENCE}(?:,? {_REFERENCE})*\.?"
    r"|\(cherry picked from commit \w+\))$\n?",
    re.IGNORECASE | re.MULTILINE,
)
_PULL_REQUEST = re.compile(r"(?: \([#!]\d+\))+$")


@dataclass(frozen=True)
class Commit:
    """One commit of the history, with what keeps it from being a task, if anything does."""

    id: str
    parent: str = ""
    task: str = ""
    left_out: str | None = None


def recent_commits(root: Path, is_test: Callable[[str], bool]) -> Iterator[Commit]:
    """The commits that lead to HEAD, newest first. A merge is left out, but not those that it brings."""
    git, seen = reading(root), set[str]()
    for line in git.line("rev-list", "--parents", f"--max-count={MAX_COMMITS}", "HEAD", "--").splitlines():
        commit, *parents = line.split()
        if len(parents) != 1:
            yield Commit(commit, left_out="is a merge" if parents else "has no parent in this clone")
            continue
        fields = git.records("diff-tree", "-r", "-z", "--no-renames", "--name-status", *parents, commit)
        changes = dict(zip(fields[1::2], fields[::2], strict=True))
        if not any(is_test(path) for path, status in changes.items() if status != "D"):
            yield Commit(commit, left_out="adds or changes no test")
        elif all(map(is_test, changes)):
            yield Commit(commit, left_out="changes only tests")
        else:
            logged = git.run(
                "log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%B", commit, "--"
            )
            task = as_task(logged.decode(errors="replace"))
            yield Commit(commit, parents[0], task, _fault_of(task, seen))
            seen.add(task)


def as_task(message: str) -> str:
    """The message as plain text, without the trailers and numbers that lead to the real change."""
    lines = [
        "".join(c if c.isprintable() or c == "\t" else " " for c in line) for line in message.splitlines()
    ]
    subject, _, body = "\n".join(map(str.rstrip, lines)).strip().partition("\n")
    text = f"{_PULL_REQUEST.sub('', subject)}\n{_TRAILER.sub('', body)}".strip()
    return clip_end(KEY_SHAPE.sub(MASK, text), MAX_MESSAGE_CHARS)


def _fault_of(task: str, seen: set[str]) -> str | None:
    if not task or task.startswith(('Revert "', "fixup! ", "squash! ")):
        return "has a message that states no task"
    return "has the message of a later commit" if task in seen else None
