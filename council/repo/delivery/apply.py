"""Merges a patch into the user's files as they are now, and takes it out again."""

import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from council.errors import CouncilError, ExitCode
from council.records.project import Blobs, Patch, Snapshot
from council.repo.checkout import some
from council.repo.delivery.carrying import carry, tree_reached
from council.repo.delivery.receipts import Receipt, receipts, with_receipt
from council.repo.delivery.rewriting import Rewrite, rewritten
from council.repo.edits import Files, write_edits
from council.repo.git import GitError
from council.repo.packs import unpacked
from council.repo.private import PrivateRepo


def apply_patch(
    root: Path,
    snapshot: Snapshot,
    patch: Patch,
    blobs: Blobs,
    *,
    builds_on: Sequence[Patch] = (),
    job_id: str | None = None,
    spared: str | None = None,
    rewrite: Rewrite | None = None,
) -> list[str]:
    """Apply all of the patch or none, and return the paths that changed. Git's own files are left alone.

    `builds_on` are the patches that it grew from, oldest first, any of which may be applied already.
    With `job_id` it leaves a receipt. What the patch does to the path `spared` is left out.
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
            edits, conflicts = carry(root, repo, start, end).sparing(spared)
        if conflicts:
            raise CouncilError(
                f"The patch conflicts with your checkout in {some(conflicts, limit=50)}. Nothing was "
                "changed. Move your changes there aside and apply again, or merge by hand from "
                "`council show`.",
                ExitCode.NEEDS_PERSON,
            )
        if edits or rewrite:
            note = rewrite.note if rewrite else ""
            with with_receipt(root, job_id, patch, edits, note) if job_id else nullcontext():
                _write(root, edits, rewrite)
    except (GitError, OSError) as error:
        raise CouncilError(f"Could not apply the patch to {root}, so nothing was changed: {error}") from error
    return _paths(root, edits, rewrite)


def take_back(root: Path, receipt: Receipt, rewrite: Rewrite | None = None) -> list[str]:
    """Undo all of one apply or none. Returns the paths that changed: none if nothing of it was left."""
    try:
        root = root.resolve(strict=True)
        with tempfile.TemporaryDirectory(prefix="council-") as scratch:
            repo = PrivateRepo(Path(scratch))
            repo.create()
            after, before = (_tree_of(repo, receipt.folder / side) for side in ("after", "before"))
            edits, conflicts = carry(root, repo, after, before)
        if conflicts:
            raise CouncilError(
                f"Taking the patch back conflicts with later changes in {some(conflicts, limit=50)}. "
                f"Nothing was changed. The files that it replaced are in {receipt.folder / 'before'}.",
                ExitCode.NEEDS_PERSON,
            )
        _write(root, edits, rewrite)
    except (GitError, OSError) as error:
        raise CouncilError(f"Could not undo the patch in {root}, so nothing was changed: {error}") from error
    receipt.discard()
    return _paths(root, edits, rewrite)


def _write(root: Path, edits: Files, rewrite: Rewrite | None) -> None:
    with rewritten(rewrite):
        if edits:
            write_edits(root, edits)


def _paths(root: Path, edits: Files, rewrite: Rewrite | None) -> list[str]:
    if rewrite is None:
        return sorted(edits)
    file = rewrite.file
    return sorted([*edits, str(file.relative_to(root) if file.is_relative_to(root) else file)])


def _tree_of(repo: PrivateRepo, folder: Path) -> str:
    git = PrivateRepo(repo.path, folder).git
    git.run("read-tree", "--empty")
    git.run("add", "--all", "--force")
    return git.line("write-tree")
