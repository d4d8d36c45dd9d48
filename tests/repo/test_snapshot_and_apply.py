from random import Random

import pytest

from council.errors import CouncilError, ExitCode
from council.repo.delivery.apply import apply_patch
from council.repo.locate import find_root
from council.repo.snapshot import take_snapshot
from tests.support.repos import commit, files_in, fingerprint, git, make_repo, write

TEXT = "1\n2\n3\n4\n5\n"


def test_a_snapshot_takes_uncommitted_work_and_touches_nothing(repo, start, monkeypatch):
    write(repo, {"a": "dirty", "new": "x", ".env": "secret", "d/node_modules/m": "x"})
    monkeypatch.setenv("GIT_DIR", str(repo / "elsewhere"))
    before = fingerprint(repo)
    project, worktree = start(find_root(repo / "d"))
    assert fingerprint(repo) == before
    assert set(files_in(worktree.path)) == {"a", "d/b", "new", ".gitignore"}
    assert project.dependencies == ("d/node_modules",)


def test_a_sparse_checkout_and_a_submodule_arrive_whole(repo, start):
    make_repo(repo / "sub", {"s": "x"})
    commit(repo)
    whole = files_in(repo)
    git(repo, "sparse-checkout", "set", "--skip-checks", "sub")
    assert not (repo / "d").exists()
    assert files_in(start(repo)[1].path) == whole


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_a_patch_applies_under_autocrlf(repo, start, ref):
    git(repo, "config", "core.autocrlf", "true")
    write(repo, {"d/b": None})
    git(repo, "checkout", "d/b")
    _, worktree = start(repo, ref=ref)
    write(worktree.path, {"d/b": "c\r\n"})
    git(repo, "apply", stdin=worktree.patch().text)
    assert (repo / "d/b").read_bytes() == b"c\r\n"


def test_later_jobs_ship_only_the_change(repo, blobs, start):
    write(repo, {f"file{n}": f"{n}\n" for n in range(5000)})
    take_snapshot(repo, blobs)
    first = blobs.bytes_put
    take_snapshot(repo, blobs)
    assert blobs.bytes_put == first
    write(repo, {"file7": "changed\n"})
    take_snapshot(repo, blobs)
    assert 0 < blobs.bytes_put - first <= first * 0.02
    blobs.stored.clear()
    assert (start(repo)[1].path / "file7").read_text() == "changed\n"


def test_incompressible_files_are_not_compared_except_with_their_earlier_versions(repo, blobs, start):
    noise = Random(0).randbytes(50_000)
    files = {"x.bin": noise, "y\r.bin": noise + b"y", "text": b"line\n" * 50_000}
    write(repo, files)
    take_snapshot(repo, blobs)
    assert 100_000 < (first := blobs.bytes_put) < 110_000
    files["x.bin"] += b"more"
    write(repo, files)
    assert files_in(start(repo)[1].path).items() >= files.items()
    assert blobs.bytes_put - first < 2000


@pytest.mark.parametrize("options", [{"ref": "nope"}, {"copy": ["nope"]}, {"copy": ["../nope"]}])
def test_a_bad_option_is_named(repo, blobs, options):
    with pytest.raises(CouncilError, match="nope"):
        take_snapshot(repo, blobs, **options)


def test_apply_merges_with_later_edits_across_a_rename(repo, blobs, start):
    project, worktree = start(repo)
    write(worktree.path, {"a": None, "z": TEXT.replace("1", "9")})
    write(repo, {"a": TEXT.replace("5", "0")})
    before = fingerprint(repo / ".git")
    assert apply_patch(repo, project.snapshot, worktree.patch(), blobs) == ["a", "z"]
    assert (repo / "z").read_text() == "9\n2\n3\n4\n0\n"
    assert apply_patch(repo, project.snapshot, worktree.patch(), blobs) == []
    assert fingerprint(repo / ".git") == before


@pytest.mark.parametrize(("mine", "named"), [("a", "a"), ("n/x", "n/x"), ("n", "n/x"), ("n/x/y", "n/x")])
def test_a_conflict_changes_nothing(repo, blobs, start, mine, named):
    project, worktree = start(repo)
    write(worktree.path, {"a": "theirs", "d/b": "theirs", "n/x": "theirs"})
    write(repo, {mine: "mine"})
    before = fingerprint(repo)
    with pytest.raises(CouncilError, match=f"'{named}'") as raised:
        apply_patch(repo, project.snapshot, worktree.patch(), blobs)
    assert raised.value.exit_code is ExitCode.NEEDS_PERSON
    assert fingerprint(repo) == before
