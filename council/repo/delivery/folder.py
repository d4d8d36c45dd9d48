"""A candidate's tree as a repository of its own."""

from pathlib import Path

from council.errors import CouncilError
from council.records.project import Blobs, Patch, Snapshot
from council.repo.folders import remove_folder
from council.repo.git import Git, GitError
from council.repo.packs import unpacked
from council.repo.private import PrivateRepo, finish_git_directory


def open_in_folder(folder: Path, snapshot: Snapshot, patch: Patch, blobs: Blobs) -> None:
    """Fill a new or empty folder. Its one commit is the snapshot, and `git diff` shows the patch."""
    try:
        existed = folder.exists()
        if existed and (not folder.is_dir() or any(folder.iterdir())):
            raise CouncilError(f"{folder} is not an empty folder. Name a new or an empty one.")
        with unpacked(snapshot, blobs) as repo:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                _fill(folder.resolve(), repo, snapshot.commit, patch)
            except BaseException:
                _clear(folder, keep=existed)
                raise
    except (GitError, OSError) as error:
        raise CouncilError(f"Could not fill {folder}: {error}") from error


def _fill(folder: Path, repo: PrivateRepo, base: str, patch: Patch) -> None:
    tree = repo.patched_tree(base, patch.text)
    PrivateRepo(repo.path, folder).git.run("read-tree", "--reset", "-u", tree)
    git = Git(folder, {"GIT_LITERAL_PATHSPECS": "1"})
    git.run("init", "--quiet", "--template=", "--initial-branch=main", "--object-format=sha1")
    finish_git_directory(folder / ".git", borrow=None)
    # Packed afresh, since the snapshot's own packs also hold earlier snapshots' files.
    pack = repo.git.run("pack-objects", "-q", "--stdout", "--revs", stdin=f"{base}\n".encode())
    git.run("index-pack", "--stdin", stdin=pack)
    git.run("update-ref", "HEAD", base)
    git.run("read-tree", base)
    # `git diff` passes over new files unless it is told of them.
    added = repo.git.records("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", base, tree)
    git.feed("add", "-N", "--force", "--pathspec-from-file=-", "--pathspec-file-nul", records=added)


def _clear(folder: Path, *, keep: bool) -> None:
    for each in folder.iterdir():
        if each.is_dir() and not each.is_symlink():
            remove_folder(each)
        else:
            each.unlink()
    if not keep:
        folder.rmdir()
