"""What a snapshot changes since its base: the diff to review, and the base's files to run commands on."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import Literal

from pathspec import PathSpec

from council.paths import is_overlay
from council.records.project import Blobs, Patch
from council.records.review import Change, ChangedFile
from council.repo.base import Base, unreadable
from council.repo.checkout import SUBMODULE_MODE, Exporter, list_commit, reading
from council.repo.git import GitError
from council.repo.packs import ship_after, unpacked
from council.repo.private import PrivateRepo
from council.repo.snapshot import Taken
from council.text import clip_end

MAX_DIFF_CHARS = 8 * 1024 * 1024
"""Of all files together. The longest diffs beyond that are left out."""

_MOST_COMMITS, _MESSAGES_CHARS = 200, 20_000
_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}
_AGENTS_FILES = """
    AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md CONVENTIONS.md .mcp.json .aider*
    opencode.json opencode.jsonc .agents .claude .codex .gemini .opencode .pi
"""
_is_obeyed = PathSpec.from_lines("gitignore", _AGENTS_FILES.lower().split()).match_file


def find_change(base: Base, taken: Taken, blobs: Blobs) -> Change:
    """Store the base's files beside the snapshot's, and describe the difference."""
    snapshot, head = taken.project.snapshot, taken.commit
    assert head, "a merge base was found"
    try:
        committed = _committed(base, head)
        paths = {path for path in (*committed, *taken.uncommitted) if not is_overlay(path)}
        submodules = sorted(path for path, is_submodule in committed.items() if is_submodule)
        with unpacked(snapshot, blobs) as repo:
            old = _with_files_of(base, paths, repo, snapshot.commit)
            return Change(
                base_name=base.name,
                base_commit=base.merge_base,
                base=ship_after(snapshot, repo, old, blobs),
                messages=_messages(base, head),
                files=(
                    *_within_limit(list(_files(repo, old, snapshot.commit))),
                    *(
                        ChangedFile(path=_text(path), status="modified", unreadable="submodule")
                        for path in submodules
                    ),
                ),
                restored=_restoring(repo, snapshot.commit, old),
            )
    except (GitError, OSError) as error:
        raise unreadable(base.name, error) from error


def _committed(base: Base, head: str) -> dict[str, bool]:
    """The paths that the commits change, and whether each is a submodule."""
    command = ("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base.merge_base, head)
    records = reading(base.root).records(*command)
    modes = (details[1:].split()[:2] for details in records[::2])
    return {path: SUBMODULE_MODE in both for path, both in zip(records[1::2], modes, strict=True)}


def _with_files_of(base: Base, paths: Collection[str], repo: PrivateRepo, snapshot: str) -> str:
    """A commit of the snapshot with these paths as the base has them, in the checkout's line endings."""
    stored = list_commit(base.root, base.merge_base).stored
    with tempfile.TemporaryDirectory(prefix="council-") as scratch:
        exporter = Exporter(base.root, Path(scratch))
        exporter.write(
            [file for file in stored if file.path in paths or file.path.endswith(".gitattributes")]
        )
        exported = PrivateRepo(repo.path, exporter.files)
        exported.git.run("read-tree", snapshot)
        exported.forget(paths)
        exported.add(file.path for file in stored if file.path in paths)
    return repo.commit_index()


def _files(repo: PrivateRepo, old: str, new: str) -> Iterator[ChangedFile]:
    settings = ("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=32m")
    command = (*settings, "diff-tree", "-r", "--find-renames")
    diff = repo.git.run(*command, "--patch", old, new).decode(errors="replace").replace("\0", "\ufffd")
    # A file that becomes a symlink has two sections under one header.
    sections = groupby(re.split(r"(?m)^(?=diff --git )", diff)[1:], key=lambda text: text.partition("\n")[0])
    records = iter(repo.git.records(*command, "-z", "--name-status", old, new))
    for letter, (_, same) in zip(records, sections, strict=True):
        path = [next(records) for _ in range(2 if letter[0] == "R" else 1)][-1]
        file = ChangedFile(path=_text(path), status=_STATUS.get(letter[0], "modified"), diff="".join(same))
        is_binary = re.search(r"(?m)^Binary files .* differ$", file.diff)
        yield file.model_copy(update={"diff": "", "unreadable": "binary"}) if is_binary else file


def _within_limit(files: list[ChangedFile]) -> list[ChangedFile]:
    room, kept = MAX_DIFF_CHARS, set()
    for file in sorted(files, key=lambda file: len(file.diff)):
        if (room := room - len(file.diff)) >= 0:
            kept.add(file.path)
    without = {"diff": "", "unreadable": "too large"}
    return [file if file.path in kept else file.model_copy(update=without) for file in files]


def _restoring(repo: PrivateRepo, new: str, old: str) -> Patch:
    entries = {
        path: entry for path, entry in repo.changed_entries(new, old).items() if _is_obeyed(path.lower())
    }
    if not entries:
        return Patch()
    git = repo.with_index("restored")
    git.run("read-tree", new)
    git.feed(
        "update-index", "-z", "--index-info", records=(f"{entry}\t{path}" for path, entry in entries.items())
    )
    as_ascii = ("-c", "diff.default.binary=true", "diff-tree", "-r", "--patch", "--binary", "--no-renames")
    return Patch(text=git.run(*as_ascii, new, git.line("write-tree")).decode())


def _messages(base: Base, head: str) -> str:
    plain = ("--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8", "--format=commit %h%n%B")
    latest = (f"--max-count={_MOST_COMMITS}", "--reverse", f"{base.merge_base}..{head}", "--")
    log = reading(base.root).run("log", *plain, *latest).decode(errors="replace")
    return clip_end(log.strip(), _MESSAGES_CHARS)


def _text(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
