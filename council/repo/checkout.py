"""Finds the files that belong in a snapshot. The user's repository is only ever read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from council.errors import CouncilError
from council.repo.folders import file_size
from council.repo.git import Git, GitError

SUBMODULE_MODE = "160000"


class Stored(NamedTuple):
    """A file as git holds it."""

    mode: str
    id: str
    path: str


@dataclass
class FileListing:
    """The files that go into a snapshot, and those that are left out."""

    commit: str | None = None
    """The one that these files are, or were checked out from."""
    on_disk: dict[str, int] = field(default_factory=dict)
    """Sizes by path."""
    stored: list[Stored] = field(default_factory=list)
    """Files to take from git: those of a commit, or those outside a sparse checkout."""
    untracked: list[str] = field(default_factory=list)
    submodules: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Nested repositories, and submodules whose files are not at hand."""


def reading(root: Path) -> Git:
    """Git on the user's repository, with their config, for commands that only read."""
    return Git(root, user_config=True)


def list_checkout(root: Path) -> FileListing:
    """Tracked files as they are now, and untracked files that are not ignored."""
    git, listing = reading(root), FileListing(head_of(root))
    for record in git.records("ls-files", "-z", "-t", "--stage"):
        details, path = record.split("\t", 1)
        tag, mode, object_id, _ = details.split()
        if (size := file_size(root, path)) is not None:
            listing.on_disk[path] = size
        elif mode == SUBMODULE_MODE:
            _add_submodule(listing, root, path)
        elif tag == "S":
            listing.stored.append(Stored(mode, object_id, path))
    for path in git.records("ls-files", "-z", "--others", "--exclude-standard"):
        if path.endswith("/"):
            listing.left_out.append(path.removesuffix("/"))
        elif (size := file_size(root, path)) is not None:
            listing.on_disk[path] = size
            listing.untracked.append(path)
    return listing


def _add_submodule(listing: FileListing, root: Path, path: str) -> None:
    if not (root / path / ".git").exists():
        listing.left_out.append(path)
        return
    inner = list_checkout(root / path)
    listing.submodules.append(path)
    listing.on_disk |= {f"{path}/{name}": size for name, size in inner.on_disk.items()}
    listing.untracked += [f"{path}/{name}" for name in inner.untracked]
    listing.left_out += [f"{path}/{name}" for name in inner.left_out]


def head_of(root: Path) -> str | None:
    """The commit that is checked out, or None before the first commit."""
    try:
        return reading(root).line("rev-parse", "--verify", "--quiet", "HEAD")
    except GitError as error:
        if error.status == 1:
            return None
        raise


def list_commit(root: Path, ref: str) -> FileListing:
    git, listing = reading(root), FileListing()
    try:
        named = git.line("rev-parse", "--verify", "--quiet", "--end-of-options", ref)
        listing.commit = commit = git.line("rev-parse", "--verify", "--quiet", f"{named}^{{commit}}")
        records = git.records("ls-tree", "-r", "-z", commit)
    except GitError as error:
        raise CouncilError(
            f"--ref {ref!r} is not a commit in {root}. Give a branch, a tag or a commit id; "
            "a shallow or partial clone may have to fetch it first."
        ) from error
    for record in records:
        details, path = record.split("\t", 1)
        mode, _, object_id = details.split()
        if mode == SUBMODULE_MODE:
            listing.left_out.append(path)
        else:
            listing.stored.append(Stored(mode, object_id, path))
    return listing


def object_format(root: Path) -> str:
    return reading(root).line("rev-parse", "--show-object-format")


def borrow_objects(root: Path, git_directory: Path, files: Path | None = None) -> Git:
    """Git on a new directory that reads the user's objects, and must write none.

    None of their filters runs there, and a partial clone fetches nothing.
    """
    git_directory.mkdir()
    work_tree = {"GIT_WORK_TREE": str(files)} if files else {}
    git = Git(files or git_directory, {"GIT_DIR": str(git_directory), **work_tree})
    git.run("init", "--quiet", "--template=", f"--object-format={object_format(root)}")
    objects = root / reading(root).line("rev-parse", "--git-path", "objects")
    (git_directory / "objects/info/alternates").write_bytes(bytes(objects) + b"\n")
    return git


class Exporter:
    """Writes files out of the user's git objects, with the line endings of their checkout."""

    def __init__(self, root: Path, scratch: Path) -> None:
        self.files = scratch / "files"
        self.files.mkdir()
        self._user = reading(root)
        self._git = borrow_objects(root, scratch / "git", self.files)

    def sizes(self, stored: list[Stored]) -> dict[str, int]:
        """Sizes by path, of the files whose content is in the repository."""
        ids = "\n".join(file.id for file in stored).encode()
        sizes = self._git.line("cat-file", "--batch-check=%(objectsize)", stdin=ids).splitlines()
        return {file.path: int(size) for file, size in zip(stored, sizes, strict=True) if size.isdigit()}

    def write(self, stored: list[Stored]) -> None:
        entries = (f"{file.mode} {file.id}\t{file.path}" for file in stored)
        self._git.feed("update-index", "-z", "--index-info", records=entries)
        for name, default in (("core.autocrlf", "false"), ("core.eol", "native")):
            self._git.run("config", name, self._user.line("config", "--default", default, "--get", name))
        self._git.run("checkout-index", "--all")


def uncommitted(root: Path) -> list[str]:
    """Tracked files that differ from HEAD, or that look so until git has compared them through a filter."""
    git = reading(root)
    names = (key.rpartition(".")[0] for key in git.records("config", "-z", "--list", "--name-only"))
    # A filter is a program of the user's, and some (LFS) write into .git.
    no_filters = [
        word
        for name in set(names)
        if name.startswith("filter.")
        for setting in ("clean=", "process=", "required=false")
        for word in ("-c", f"{name}.{setting}")
    ]
    status = ("status", "--porcelain", "-z", "--no-renames", "-uno", "--ignore-submodules=all")
    return [record[3:] for record in git.records(*no_filters, *status)]
