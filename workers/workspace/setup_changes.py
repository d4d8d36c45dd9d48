"""Takes what `--setup` did to tracked files, such as a lock file, back out of a member's tree."""

from council.repo.edits import File
from council.repo.merge import Conflict, merge
from council.repo.private import PrivateRepo

_Entry = tuple[str, str]
"""A mode and an object id."""
_ABSENT: _Entry = ("0", "0" * 40)


class SetupChanges:
    """The trees before and after `--setup` ran."""

    def __init__(self, repo: PrivateRepo, before: str, after: str) -> None:
        self._repo = repo
        self._after = after
        self._changes = self._differences(before, after)

    def taken_out_of(self, tree: str) -> str:
        touched = self._differences(self._after, tree)
        entries = {
            path: self._unmixed(before, after, touched[path][1]) if path in touched else before
            for path, (before, after) in self._changes.items()
        }
        git = self._repo.with_index("without-setup")
        git.run("read-tree", tree)
        records = (f"{mode} {object_id}\t{path}" for path, (mode, object_id) in entries.items())
        git.feed("update-index", "-z", "--index-info", records=records)
        return git.line("write-tree")

    def _unmixed(self, before: _Entry, after: _Entry, members: _Entry) -> _Entry:
        """A file that both changed. Where they changed the same lines, it stands as the member left it."""
        try:
            file = merge(self._repo, self._load(after), self._load(members), self._load(before))
        except Conflict:
            return members
        if file is None:
            return _ABSENT
        return file.mode, self._repo.git.line("hash-object", "-w", "--stdin", stdin=file.content)

    def _load(self, entry: _Entry) -> File | None:
        return None if entry == _ABSENT else File(entry[0], self._repo.read_blobs([entry[1]])[0])

    def _differences(self, start: str, end: str) -> dict[str, tuple[_Entry, _Entry]]:
        records = self._repo.git.records("diff-tree", "-r", "-z", start, end)
        found = {}
        for record, path in zip(records[::2], records[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, status = record[1:].split()
            old, new = (old_mode, old_id), (new_mode, new_id)
            found[path] = (_ABSENT if status == "A" else old, _ABSENT if status == "D" else new)
        return found
