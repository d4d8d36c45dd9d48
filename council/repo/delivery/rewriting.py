"""One more file that changes together with a patch, wherever it lies."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from council.repo.edits import File, write_edits


@dataclass(frozen=True)
class Rewrite:
    file: Path
    """With links resolved, so that they stay links."""
    before: File
    content: bytes
    note: str = ""
    """Kept in the receipt, for whoever takes it back."""


@contextmanager
def rewritten(rewrite: Rewrite | None) -> Iterator[None]:
    """Write the file, and put it back if the block fails."""
    if rewrite is None:
        yield
        return
    folder, name = rewrite.file.parent, rewrite.file.name
    write_edits(folder, {name: rewrite.before._replace(content=rewrite.content)})
    try:
        yield
    except BaseException:
        write_edits(folder, {name: rewrite.before})
        raise
