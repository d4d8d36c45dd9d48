"""Merges a patch into the user's files as they are now, and takes it out again."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from council.errors import CouncilError, ExitCode
from council.records.project import Blobs, Patch, Snapshot
from council.repo.delivery.receipts import Receipt, new_receipt, receipts
from council.repo.delivery.three_way import read_and_merge_into, tree_reached
from council.repo.delivery.transaction import FolderChange, Notify, paths_of, transact
from council.repo.edits import Files
from council.repo.git import GitError
from council.repo.packs import unpacked
from council.repo.private import PrivateRepo
from council.text import some


class Rewrite(NamedTuple):
    """One more file that changes together with a patch, wherever it lies."""

    change: FolderChange
    note: str
    """Kept in the receipt, for whoever takes it back."""


def apply_patch(
    root: Path,
    snapshot: Snapshot,
    patch: Patch,
    blobs: Blobs,
    *,
    builds_on: Sequence[Patch] = (),
    job_id: str = "",
    known_as: Patch | None = None,
    spared: str | None = None,
    rewrite: Rewrite | None = None,
    notify: Notify = lambda text: None,
) -> list[str]:
    """Apply all of the patch or none, and return the paths that changed. Git's own files are left alone.

    `builds_on` are the patches that it grew from, oldest first, any of which may be applied already.
    Later applies and undos look for it under the patch that it is `known_as`, if that is another.
    What the patch does to the path `spared` is left out. The caller holds `locked(root)`.
    """
    if not (patch or rewrite):
        return []

    def was_applied(earlier: Patch) -> bool:
        return any(receipt.is_for(earlier) for receipt in receipts(root))

    try:
        root = root.resolve(strict=True)
        with unpacked(snapshot, blobs) as repo:
            start = tree_reached(root, repo, snapshot.commit, builds_on, was_applied)
            end = repo.patched_tree(snapshot.commit, patch.text)
            found, merged = read_and_merge_into(root, repo, start, end)
        edits, conflicts = merged.sparing(spared)
        if conflicts:
            raise CouncilError(
                f"The patch conflicts with your checkout in {some(conflicts, limit=50)}. Nothing was "
                "changed. Move your changes there aside and apply again, or merge by hand from "
                "`council show`.",
                ExitCode.NEEDS_PERSON,
            )
        changes = _changes(root, found, edits, rewrite)
        if edits or rewrite:
            receipt = new_receipt(root, job_id, known_as or patch)
            transact(root, changes, receipt, notify, undo=False, note=rewrite.note if rewrite else "")
    except (GitError, OSError) as error:
        raise CouncilError(f"Could not apply the patch to {root}, so nothing was changed: {error}") from error
    return paths_of(root, changes)


def take_back(
    root: Path, receipt: Receipt, rewrite: Rewrite | None = None, notify: Notify = lambda text: None
) -> list[str]:
    """Undo all of one apply or none. Returns the paths that changed: none if nothing of it was left.

    The caller holds `locked(root)`.
    """
    try:
        root = root.resolve(strict=True)
        with tempfile.TemporaryDirectory(prefix="council-") as scratch:
            repo = PrivateRepo(Path(scratch))
            repo.create()
            after, before = (_tree_of(repo, receipt.folder / side) for side in ("after", "before"))
            found, (edits, conflicts) = read_and_merge_into(root, repo, after, before)
        if conflicts:
            raise CouncilError(
                f"Taking the patch back conflicts with later changes in {some(conflicts, limit=50)}. "
                f"Nothing was changed. The files that it replaced are in {receipt.folder / 'before'}.",
                ExitCode.NEEDS_PERSON,
            )
        changes = _changes(root, found, edits, rewrite)
        transact(root, changes, receipt, notify, undo=True)
    except (GitError, OSError) as error:
        raise CouncilError(f"Could not undo the patch in {root}, so nothing was changed: {error}") from error
    return paths_of(root, changes)


def _changes(root: Path, found: Files, edits: Files, rewrite: Rewrite | None) -> list[FolderChange]:
    own = FolderChange(root, {path: found[path] for path in edits}, edits)
    return [own, rewrite.change] if rewrite else [own]


def _tree_of(repo: PrivateRepo, folder: Path) -> str:
    git = PrivateRepo(repo.path, folder).git
    git.run("read-tree", "--empty")
    git.run("add", "--all", "--force")
    return git.line("write-tree")
