"""A three-way merge of the change between two trees into a folder whose files may have moved on."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from council.records.project import Patch
from council.repo.edits import File, Files, obstructed, read_files
from council.repo.merge import Conflict, merge
from council.repo.private import PrivateRepo


class Merge(NamedTuple):
    """The edits that a merge calls for, and the paths in which it conflicts."""

    edits: Files
    conflicts: list[str]

    def sparing(self, path: str | None) -> "Merge":
        edits = {each: file for each, file in self.edits.items() if each != path}
        return Merge(edits, [each for each in self.conflicts if each != path])


def merge_into(root: Path, repo: PrivateRepo, start: str, end: str) -> Merge:
    """What it takes to make the change between two trees of `repo` in `root`. Nothing is written there."""
    return read_and_merge_into(root, repo, start, end)[1]


def read_and_merge_into(root: Path, repo: PrivateRepo, start: str, end: str) -> tuple[Files, Merge]:
    """As `merge_into`, but it also returns the files as they were read. The edits suit only those."""
    base, theirs, renames = _read_change(repo, start, end)
    on_disk = read_files(root, base)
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
    return on_disk, Merge(edits, conflicts + obstructed(root, edits))


def tree_reached(
    root: Path,
    repo: PrivateRepo,
    base: str,
    builds_on: Sequence[Patch],
    was_applied: Callable[[Patch], bool] = lambda patch: False,
) -> str:
    """The commit `base`, with each file moved on to the last of `builds_on` whose change `root` has.

    A follow-up is merged from there, so that what it changes or drops of an earlier patch is no conflict.
    """
    reached = repo.with_index("reached")
    reached.run("read-tree", base)
    for patch in builds_on:
        tree = repo.patched_tree(base, patch.text)
        lacking, conflicts = merge_into(root, repo, base, tree)
        # The files alone cannot tell whether the user's lines came after the patch's or instead of them.
        edited_since = not lacking and was_applied(patch)
        absent = set() if edited_since else {*lacking, *conflicts}
        changed = repo.changed_entries(base, tree)
        entries = (f"{entry}\t{path}" for path, entry in changed.items() if path not in absent)
        reached.feed("update-index", "-z", "--index-info", records=entries)
    return reached.line("write-tree")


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
