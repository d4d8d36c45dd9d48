"""Takes what `--setup` did to tracked files, such as a lock file, back out of a member's tree."""

from council.repo.edits import File
from council.repo.merge import Conflict, merge
from council.repo.private import PrivateRepo

_ABSENT = f"000000 {'0' * 40}"


class SetupChanges:
    """The trees before and after `--setup` ran. A file's entry in a tree is "MODE ID"."""

    def __init__(self, repo: PrivateRepo, before: str, after: str) -> None:
        self._repo, self._tree = repo, after
        self._before, self._after = repo.changed_entries(after, before), repo.changed_entries(before, after)

    def taken_out_of(self, tree: str) -> str:
        touched = self._repo.changed_entries(self._tree, tree)
        entries = {
            path: self._unmixed(before, self._after[path], touched[path]) if path in touched else before
            for path, before in self._before.items()
        }
        git = self._repo.with_index("without-setup")
        git.run("read-tree", tree)
        records = (f"{entry}\t{path}" for path, entry in entries.items())
        git.feed("update-index", "-z", "--index-info", records=records)
        return git.line("write-tree")

    def _unmixed(self, before: str, after: str, members: str) -> str:
        """A file that both changed. Where they changed the same lines, it stands as the member left it."""
        try:
            file = merge(self._repo, self._load(after), self._load(members), self._load(before))
        except Conflict:
            return members
        if file is None:
            return _ABSENT
        return f"{file.mode} {self._repo.git.line('hash-object', '-w', '--stdin', stdin=file.content)}"

    def _load(self, entry: str) -> File | None:
        mode, object_id = entry.split()
        return None if entry == _ABSENT else File(mode, self._repo.read_blobs([object_id])[0])
