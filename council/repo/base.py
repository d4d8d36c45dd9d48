"""Finds the commit that a review's change branched from. The user's repository is only read."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from council.errors import CouncilError
from council.repo.checkout import Exporter, list_commit, reading
from council.repo.edits import SYMLINK
from council.repo.git import GitError

_USUAL_BRANCHES = ("main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Base:
    """The branch that a change is meant for."""

    root: Path
    name: str
    tip: str
    merge_base: str

    @classmethod
    def find(cls, root: Path, name: str | None, ref: str | None) -> "Base":
        """`name` defaults to the default branch, and `ref`, the change, to what is checked out."""
        name = (name or "").strip() or _default_branch(root)
        if not (tip := _commit(root, name)):
            remote = f"Did you mean 'origin/{name}'?" if _commit(root, f"origin/{name}") else ""
            remedy = remote or "Give a branch, a tag or a commit id; a shallow clone may have to fetch it."
            raise CouncilError(f"--base {name!r} is not a commit in {root}. {remedy}")
        if not (head := list_commit(root, ref).commit if ref else _commit(root, "HEAD")):
            raise CouncilError(f"The branch that is checked out in {root} has no commit yet. Make one.")
        try:
            return cls(root, name, tip, reading(root).line("merge-base", tip, head))
        except GitError:
            raise CouncilError(
                f"--base: {name} and {ref or 'HEAD'} have no commit in common here. In a shallow clone, run "
                "`git fetch --unshallow`, or check out with `fetch-depth: 0`."
            ) from None

    def changed_in(self, folder: str) -> list[str]:
        """The paths there that the commits since the merge base have changed."""
        return reading(self.root).records(
            "diff-tree", "-r", "-z", "--name-only", self.merge_base, "HEAD", folder
        )

    @contextmanager
    def exported(self, names: Sequence[str]) -> Iterator[Path]:
        """A temporary folder with these files and folders of the root, as the branch has them now."""
        stored = list_commit(self.root, self.tip).stored
        wanted = [file for file in stored if file.path.partition("/")[0] in names]
        with tempfile.TemporaryDirectory(prefix="council-") as scratch:
            try:
                exporter = Exporter(self.root, Path(scratch))
                # A link may lead to any other file.
                exporter.write(stored if any(file.mode == SYMLINK for file in wanted) else wanted)
            except GitError as error:
                raise unreadable(self.name, error) from error
            yield exporter.files


def unreadable(name: str, error: Exception) -> CouncilError:
    fetching = f"`git diff {name} >/dev/null; git diff {name}... >/dev/null`"
    return CouncilError(
        f"The files of {name} cannot be read. In a partial clone, {fetching} fetches them. {error}"
    )


def _default_branch(root: Path) -> str:
    """The one that the remote calls so, or else the first of the usual names."""
    git, names = reading(root), []
    with suppress(GitError):
        names.append(git.line("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"))
    own = git.line("config", "--default", "main", "--get", "init.defaultBranch")
    names += [f"{remote}{name}" for name in (own, *_USUAL_BRANCHES) for remote in ("origin/", "")]
    for name in names:
        if _commit(root, name):
            return name
    raise CouncilError(f"{root} has no default branch, such as main. Name one with --base REV.")


def _commit(root: Path, name: str) -> str | None:
    git, verify = reading(root), ("rev-parse", "--verify", "--quiet", "--end-of-options")
    try:
        return git.line(*verify, f"{git.line(*verify, name)}^{{commit}}")
    except (GitError, ValueError):  # No argument can hold a NUL.
        return None
