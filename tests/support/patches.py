"""Patches for unit tests, as git writes them, with no repository."""

import difflib

from council.records.project import FileChange, Patch


def patch_of(files):
    """By path, a new file's text, or an existing one's (old, new)."""
    diffs, listed = [], []
    for path, change in sorted(files.items()):
        old, new = ("", change) if isinstance(change, str) else change
        lines = list(difflib.unified_diff(old.splitlines(True), new.splitlines(True)))[2:]
        origin = f"--- a/{path}" if old else "new file mode 100644\n--- /dev/null"
        diffs += [f"diff --git a/{path} b/{path}\n{origin}\n+++ b/{path}\n", *lines]
        added, removed = (sum(line[0] == sign for line in lines) for sign in "+-")
        listed.append(
            FileChange(path=path, status="modified" if old else "added", added=added, removed=removed)
        )
    return Patch(text="".join(diffs), files=tuple(listed))
