"""What one of the user's commits changes, as a patch to the snapshot of another."""

import tempfile
from pathlib import Path

from council.errors import CouncilError
from council.records.project import FileChange, Patch
from council.repo.checkout import Exporter, Stored, list_commit
from council.repo.git import GitError
from council.repo.private import PrivateRepo
from council.text import path_as_text

MAX_PATCH_BYTES = 8 * 1024 * 1024


def patch_between(root: Path, start: str, end: str) -> Patch:
    """The patch that turns the snapshot of `start` into that of `end`. Nothing under `root` is written.

    Git's own diff would not apply where a checkout converts line endings, so the files are exported first.
    """
    before, after = (set(list_commit(root, ref).stored) for ref in (start, end))
    try:
        with tempfile.TemporaryDirectory(prefix="council-") as scratch:
            repo = PrivateRepo(Path(scratch, "git"))
            repo.create()
            old = _tree(root, before, after, repo, Path(scratch, "before"))
            new = _tree(root, after, before, repo, Path(scratch, "after"))
            (repo.path / "info" / "attributes").write_text("* -diff\n")  # A binary patch is ASCII.
            text = repo.git.run("diff-tree", "-r", "--patch", "--binary", "--no-renames", old, new).decode()
    except (GitError, OSError, UnicodeDecodeError) as error:
        raise CouncilError(
            f"The files of {end} cannot be read. A partial clone may have to fetch them. {error}"
        ) from error
    if len(text) > MAX_PATCH_BYTES:
        raise CouncilError(f"The patch from {start} to {end} is over {MAX_PATCH_BYTES >> 20} MiB.")
    gone, come = ({file.path for file in files} for files in (before - after, after - before))
    changes = (
        FileChange(
            path=path_as_text(path),
            status="added" if path not in gone else "modified" if path in come else "deleted",
        )
        for path in sorted(gone | come)
    )
    return Patch(text=text, files=tuple(changes))


def _tree(root: Path, files: set[Stored], others: set[Stored], repo: PrivateRepo, folder: Path) -> str:
    """Store those of `files` that differ from `others`, with the attributes that say how to convert them."""
    wanted = [file for file in files if file not in others or file.path.endswith(".gitattributes")]
    folder.mkdir()
    exporter = Exporter(root, folder)
    exporter.write(wanted)
    repo.git.run("read-tree", "--empty")
    PrivateRepo(repo.path, exporter.files).add(file.path for file in wanted)
    return repo.git.line("write-tree")
