"""Merges a patch into the user's files as they are now."""

import tempfile
from collections import Counter
from pathlib import Path

from council.errors import CouncilError, ExitCode
from council.records.project import Blobs, Patch, Snapshot
from council.repo.checkout import some
from council.repo.edits import File, Files, obstructed, read_file, write_edits
from council.repo.git import GitError
from council.repo.merge import Conflict, merge
from council.repo.packs import fetch
from council.repo.private import PrivateRepo


class Conflicts(CouncilError):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(
            f"The patch conflicts with your checkout in {some(paths, limit=50)}. Nothing was changed. "
            "Move your changes there aside and apply again, or merge by hand from `council show`.",
            ExitCode.NEEDS_PERSON,
        )
        self.paths = paths


def apply_patch(root: Path, snapshot: Snapshot, patch: Patch, blobs: Blobs) -> list[str]:
    """Apply all of the patch or none, and return the paths that changed. Git's own files are left alone."""
    if not patch:
        return []
    try:
        root = root.resolve(strict=True)
        with tempfile.TemporaryDirectory(prefix="council-") as scratch:
            repo = PrivateRepo(Path(scratch))
            repo.create()
            fetch(repo, snapshot, blobs)
            edits = plan_edits(root, repo, snapshot.commit, repo.patched_tree(snapshot.commit, patch.text))
        if edits:
            write_edits(root, edits)
    except (GitError, OSError) as error:
        raise CouncilError(f"Could not apply the patch to {root}, so nothing was changed: {error}") from error
    return sorted(edits)


def plan_edits(root: Path, repo: PrivateRepo, start: str, end: str) -> Files:
    """The edits that carry the change between two trees of `repo` into `root`."""
    base, theirs, renames = _read_change(repo, start, end)
    on_disk = _read_disk(root, list(base))
    ours = dict(on_disk)
    for old, new in renames.items():
        # The user's edits follow a file to its new name, unless they have a file of that name too.
        if not (ours[old] and ours[new]):
            base[new], ours[new] = base[old], ours[old] or ours[new]
            base[old] = ours[old] = None
    edits, conflicts = {}, []
    for path in base:
        try:
            merged = merge(repo, base[path], ours[path], theirs[path])
        except Conflict:
            conflicts.append(path)
        else:
            if merged != on_disk[path]:
                edits[path] = merged
    if conflicts := conflicts + obstructed(root, edits):
        raise Conflicts(conflicts)
    return edits


def _read_change(
    repo: PrivateRepo, start: str, end: str
) -> tuple[dict[str, File | None], dict[str, File | None], dict[str, str]]:
    """Each changed path before and after, and the new names of renamed files."""
    before, after, renames = {}, {}, {}
    records = iter(repo.git.records("diff-tree", "-r", "-z", "-M", start, end))
    for record in records:
        old_mode, new_mode, old_id, new_id, status = record[1:].split()
        old = new = next(records)
        if status.startswith("R"):
            new = renames[old] = next(records)
        if status != "A":
            before[old] = (old_mode, old_id)
        if status != "D":
            after[new] = (new_mode, new_id)

    def load(entries: dict[str, tuple[str, str]]) -> dict[str, File | None]:
        contents = repo.read_blobs([object_id for _, object_id in entries.values()])
        files = {path: File(entries[path][0], data) for path, data in zip(entries, contents, strict=True)}
        return {path: files.get(path) for path in before | after}

    return load(before), load(after), renames


def _read_disk(root: Path, paths: list[str]) -> Files:
    files = {path: read_file(root, path) for path in paths}
    # Where case is ignored, as on macOS, a file that is being renamed Readme -> README answers to both.
    spellings = Counter(path.casefold() for path in paths)
    for path in paths:
        if files[path] and spellings[path.casefold()] > 1 and not _spelt_exactly(root, path):
            files[path] = None
    return files


def _spelt_exactly(root: Path, path: str) -> bool:
    steps = (root / step for step in (Path(path), *Path(path).parents[:-1]))
    return all(step in step.parent.iterdir() for step in steps)
