"""What a snapshot changes since its base: the diff to review, and the base's files to run commands on."""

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
from council.repo.checkout import SUBMODULE_MODE, Exporter, head_of, list_commit, reading, uncommitted
from council.repo.git import GitError
from council.repo.packs import ship_after, unpacked
from council.repo.private import PrivateRepo
from council.repo.snapshot import Taken
from council.text import clip_end, path_as_text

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
        with unpacked(snapshot, blobs) as repo:
            old = _with_files_of(base, paths, repo, snapshot.commit)
            return Change(
                base_name=base.name,
                base_commit=base.merge_base if taken.project.history else None,
                base=ship_after(snapshot, repo, old, blobs),
                messages=_messages(base, head),
                files=(
                    *_within_limit(list(_files(repo, old, snapshot.commit))),
                    *_unseen(base, taken, committed),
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


def _unseen(base: Base, taken: Taken, committed: dict[str, bool]) -> Iterator[ChangedFile]:
    """What changes without showing in the snapshot's diff."""
    submodules = {path for path, is_submodule in committed.items() if is_submodule}
    for path in set(taken.submodules) - submodules:
        pinned = reading(base.root).line("ls-tree", base.merge_base, "--", f":(literal){path}").split()[2:3]
        if [head_of(base.root / path)] != pinned or uncommitted(base.root / path):
            submodules.add(path)
    for path in sorted(submodules):
        yield ChangedFile(path=path_as_text(path), status="modified", unreadable="submodule")
    for path in filter(is_overlay, committed):
        yield ChangedFile(path=path_as_text(path), status="modified", unreadable="local settings")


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
    settings = ("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=32m", "--literal-pathspecs")
    command = (*settings, "diff-tree", "-r", "--find-renames", old, new)

    def diff(*options: str) -> str:
        return repo.git.run(*command, "--patch", *options).decode(errors="replace").replace("\0", "\ufffd")

    # A file that becomes a symlink has two sections under one header.
    sections = groupby(
        re.split(r"(?m)^(?=diff --git )", diff())[1:], key=lambda text: text.partition("\n")[0]
    )
    records = iter(repo.git.records(*command, "-z", "--raw"))
    for record, (_, same) in zip(records, sections, strict=True):
        _, _, *ids, letter = record.split()
        paths, text = [next(records) for _ in range(2 if letter[0] == "R" else 1)], "".join(same)
        if re.search(r"(?m)^Binary files .* differ$", text):
            text = diff("--text", "--", *paths) if _may_be_code(repo, paths[-1], ids) else ""
        status = _STATUS.get(letter[0], "modified")
        yield ChangedFile(
            path=path_as_text(paths[-1]), status=status, diff=text, unreadable=None if text else "binary"
        )


def _may_be_code(repo: PrivateRepo, path: str, ids: list[str]) -> bool:
    """Whether a file that git calls binary may be code with a NUL in it. `ids` are its two contents'."""
    from pygments.lexers import find_lexer_class_for_filename

    if find_lexer_class_for_filename(path):
        return True
    starts = (
        blob[:8000].decode(errors="replace")
        for blob in repo.read_blobs([each for each in ids if each.strip("0")])
    )
    return any(start.count("\0") + start.count("\ufffd") < len(start) / 10 for start in starts)


def _within_limit(files: list[ChangedFile]) -> list[ChangedFile]:
    room, kept = MAX_DIFF_CHARS, set()
    for file in sorted(files, key=lambda file: len(file.diff)):
        if (room := room - len(file.diff)) >= 0:
            kept.add(file.path)
    without = {"diff": "", "unreadable": "too large"}
    return [file if file.path in kept else file.model_copy(update=without) for file in files]


def _restoring(repo: PrivateRepo, new: str, old: str) -> Patch:
    """The patch that puts outside agents' instruction files back as the base has them."""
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
