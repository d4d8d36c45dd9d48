"""Git directories of our own, which take files byte for byte."""

from collections.abc import Iterable
from pathlib import Path

from council.repo.git import Git

# `info/attributes` outranks every .gitattributes file.
_NO_CONVERSION = "* -text !eol !filter !ident !working-tree-encoding !diff\n"
_FIXED_IDENTITY = {
    f"GIT_{who}_{part}": value
    for who in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "council"), ("EMAIL", "council@localhost"), ("DATE", "946684800 +0000"))
}


class PrivateRepo:
    """A git directory, and optionally a folder of files that it reads and writes."""

    def __init__(self, path: Path, files: Path | None = None) -> None:
        self.path = path
        work_tree = {"GIT_WORK_TREE": str(files)} if files else {}
        self.git = Git(files or path, {"GIT_DIR": str(path), **work_tree, **_FIXED_IDENTITY})

    def create(self, borrow: Path | None = None, object_format: str = "sha1") -> None:
        """Make the git directory unless it is there. It can read the objects in `borrow`."""
        if not (self.path / "info" / "attributes").exists():
            self.path.mkdir(parents=True, exist_ok=True)
            Git(self.path).run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
            finish_git_directory(self.path, borrow)

    def add(self, paths: Iterable[str]) -> None:
        self.git.feed("update-index", "--add", "--remove", "--replace", "-z", "--stdin", records=paths)

    def forget(self, paths: Iterable[str]) -> None:
        self.git.feed("update-index", "--force-remove", "-z", "--stdin", records=paths)

    def commit_index(self) -> str:
        """A parentless commit whose id depends on the files alone."""
        return self.git.line("commit-tree", "-m", "Snapshot", self.git.line("write-tree"))

    def with_index(self, name: str) -> Git:
        """Git on a spare index, for building a tree without disturbing the one that follows the files."""
        return Git(self.path, {"GIT_DIR": str(self.path), "GIT_INDEX_FILE": str(self.path / f"{name}.index")})

    def patched_tree(self, commit: str, patch_text: str) -> str:
        git = self.with_index("patched")
        git.run("read-tree", commit)
        if patch_text:
            git.run("apply", "--cached", "--whitespace=nowarn", stdin=patch_text.encode())
        return git.line("write-tree")

    def changed_entries(self, start: str, end: str) -> dict[str, str]:
        """By path, "MODE ID" in `end` of each file that differs. The mode of a deleted one is all zeros."""
        records = self.git.records("diff-tree", "-r", "-z", "--no-renames", start, end)
        details = zip(records[1::2], map(str.split, records[::2]), strict=True)
        return {path: f"{mode} {object_id}" for path, (_, mode, _, object_id, _) in details}

    def read_blobs(self, ids: list[str]) -> list[bytes]:
        if not ids:
            return []
        output = self.git.run("cat-file", "--batch=%(objectsize)", stdin="\n".join(ids).encode())
        blobs, position = [], 0
        for _ in ids:
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start])
            blobs.append(output[start:end])
            position = end + 1
        return blobs


def finish_git_directory(path: Path, borrow: Path | None) -> None:
    """Switch off conversions in a new git directory, and let it read the objects in `borrow`."""
    if borrow:
        (path / "objects" / "info" / "alternates").write_bytes(bytes(borrow) + b"\n")
    (path / "info").mkdir(exist_ok=True)
    (path / "info" / "attributes").write_text(_NO_CONVERSION)
