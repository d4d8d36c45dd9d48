"""Finds the root of the repository that a folder is in."""

from pathlib import Path


def find_root(where: Path) -> Path | None:
    """The root of the checkout that holds `where`, or None if there is none."""
    where = where.resolve()
    if not where.exists():
        return None
    for folder in (where, *where.parents):
        # In a linked worktree or a submodule, `.git` is a file.
        if (folder / ".git").is_file() or (folder / ".git" / "HEAD").is_file():
            return folder
    return None
