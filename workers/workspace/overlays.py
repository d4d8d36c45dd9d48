"""A tree with some of its paths taken from other trees."""

import os
from collections.abc import Sequence

from council.records.project import Overlay, Patch
from council.repo.private import PrivateRepo


def overlaid_tree(repo: PrivateRepo, base: str, patch: Patch, overlays: Sequence[Overlay]) -> str:
    """Built in git's index, so that no symlink in a patch can lead a write astray."""

    def tree_of(change: Patch) -> str:
        return repo.patched_tree(base, change.text) if change else base

    tree, git = tree_of(patch), repo.with_index("overlaid")
    for overlay in overlays:
        wanted = set(overlay.paths)
        records = git.records("diff-tree", "-r", "-z", tree, tree_of(overlay.source))
        entries = []
        for record, path in zip(records[::2], records[1::2], strict=True):
            _, mode, _, object_id, _ = record.split()
            if os.fsencode(path).decode(errors="backslashreplace") in wanted:
                entries.append(f"{mode} {object_id}\t{path}")  # Mode 0 removes the path.
        git.run("read-tree", tree)
        git.feed("update-index", "-z", "--index-info", records=entries)
        tree = git.line("write-tree")
    return tree
