"""An apply that is stopped at any point leaves the checkout as it was."""

import errno
from itertools import count
from pathlib import Path

import pytest

from council.errors import CouncilError
from council.repo.edits import PLAIN, File, write_edits
from tests.support.repos import files_in

NEW = File(PLAIN, b"new")
EDITS = {"a": NEW, "d/b": None, "d": NEW, "deep/er/file": NEW}
RENAMES = 6


def break_renames(monkeypatch, failing, error):
    rename, numbers = Path.rename, count()

    def unreliable(source, target):
        if next(numbers) in failing:
            raise error
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", unreliable)


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize("number", range(RENAMES))
def test_a_failure_at_any_step_is_undone(repo, monkeypatch, number, error):
    before = files_in(repo), set(repo.rglob("*"))
    break_renames(monkeypatch, {number}, error)
    with pytest.raises(type(error)):
        write_edits(repo, EDITS)
    assert (files_in(repo), set(repo.rglob("*"))) == before


def test_originals_are_kept_when_even_the_undoing_fails(repo, monkeypatch):
    original = (repo / "a").read_bytes()
    break_renames(monkeypatch, range(1, 100), OSError(errno.EIO, "broken disk"))
    with pytest.raises(CouncilError, match="move them back"):
        write_edits(repo, EDITS)
    [kept] = repo.glob(".council-apply-*/old/a")
    assert kept.read_bytes() == original
