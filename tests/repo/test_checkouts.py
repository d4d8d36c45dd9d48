"""The kinds of checkout that people have, and what they are told about them."""

import hashlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from council.errors import CouncilError
from council.repo import ignored, snapshot
from council.repo.delivery.apply import apply_patch
from council.repo.snapshot import take_snapshot
from tests.support.repos import commit, files_in, fingerprint, git, make_repo, write

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"


def notice(taken, word):
    [found] = [each for each in taken.notices if word in each]
    return found


def clone(repo, *options):
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(repo, "clone", "-q", *options, repo.as_uri(), repo.with_name("clone"))
    return repo.with_name("clone")


@pytest.mark.parametrize("ref", [None, "HEAD"])
@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none", "--filter=tree:0", "linked"])
def test_clones_and_linked_worktrees_arrive_whole_and_untouched(repo, start, tmp_path, kind, ref):
    commit(repo, {"a": "later\n"})
    if kind == "linked":
        git(repo, "worktree", "add", "-q", root := tmp_path / "linked")
    else:
        root = clone(repo, kind)
    before = fingerprint(root), fingerprint(repo)
    assert files_in(start(root, ref=ref)[1].path) == files_in(repo)
    assert (fingerprint(root), fingerprint(repo)) == before


@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_a_commit_that_a_clone_lacks_is_refused_and_not_fetched(repo, blobs, kind):
    commit(repo, {"a": "later\n"})
    root = clone(repo, kind)
    before = fingerprint(root)
    with pytest.raises(CouncilError, match=r"--ref 'HEAD~'.* clone"):
        take_snapshot(root, blobs, ref="HEAD~")
    assert fingerprint(root) == before


def test_files_outside_a_sparse_partial_clone_are_named(repo, blobs):
    assert "'d/b'" in notice(take_snapshot(clone(repo, "--filter=blob:none", "--sparse"), blobs), "partial")


def test_a_repository_with_no_commit_works(start, tmp_path):
    write(make_repo(tmp_path / "new"), {"first": "x"})
    assert files_in(start(tmp_path / "new")[1].path) == {"first": b"x"}


def test_notices_name_what_is_in_and_out(repo, blobs):
    assert take_snapshot(repo, blobs).notices == []
    make_repo(repo / "sub", {"s": "x"})
    commit(repo, {".gitattributes": "*.bin filter=lfs -text\n", "big.bin": POINTER})
    make_repo(repo / "nested", {"n": "x"})
    write(repo, {"a": "dirty", "new": "x", ".env": "x"})
    taken = take_snapshot(repo, blobs, copy=[".env"])
    named = {"Uncommitted": "a", "Untracked": "new", "Submodules": "sub", "nested": "nested", "Redis": ".env"}
    assert all(notice(taken, word).endswith(f": '{path}'.") for word, path in named.items())
    assert notice(taken, "LFS").endswith(": 'big.bin'.")
    assert "'sub'" in notice(take_snapshot(repo, blobs, ref="HEAD"), "Left out")


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_lfs_files_arrive_with_the_content_that_the_repository_has(repo, blobs, start, monkeypatch, ref):
    content = b"x" * 1000
    oid = hashlib.sha256(content).hexdigest()
    pointer = POINTER.replace("0" * 64, oid).replace("size 9", "size 1000")
    commit(repo, {".gitattributes": "*.bin filter=lfs -text\n", "here.bin": pointer, "away.bin": POINTER})
    write(repo, {"here.bin": content, f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}": content})
    [only] = take_snapshot(repo, blobs, ref=ref).notices
    assert only.endswith(": 'away.bin'.")
    assert files_in(start(repo, ref=ref)[1].path) == files_in(repo)
    monkeypatch.setattr(snapshot, "MAX_SNAPSHOT_BYTES", 1000)
    assert "'here.bin'" in notice(take_snapshot(repo, blobs, ref="HEAD"), "LFS")


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_no_program_in_the_users_git_config_runs(repo, blobs, start, tmp_path, monkeypatch, ref):
    commit(repo, {".gitattributes": "* filter=lfs diff=odd\n", "big.bin": POINTER})
    program = tmp_path / "home/hooks/post-checkout"
    write(program.parent, {program.name: f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    program.chmod(0o755)
    settings = f"""
        [core]\nhooksPath={program.parent}\nfsmonitor={program}\npager={program}\nquotePath=false
        [diff]\nexternal={program}\nnoprefix=true\n[diff "odd"]\ntextconv={program}
        [filter "lfs"]\nclean={program}\nsmudge={program}\nprocess={program}\nrequired=true
        [color]\nui=always\n[commit]\ngpgSign=true\n[gpg]\nprogram={program}
        [apply]\nwhitespace=error\n[status]\nshowUntrackedFiles=no\n[merge]\nconflictStyle=diff3
    """
    write(tmp_path / "home", {".gitconfig": settings, ".config/git/attributes": "* binary\n"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(program))
    (repo / "a").touch()  # Git now has to read it to see whether it changed.
    project, worktree = start(repo, ref=ref)
    assert (worktree.path / "big.bin").read_text() == POINTER
    write(worktree.path, {"d/b": "trailing \n"})
    assert "+++ b/d/b\n@@ -1 +1 @@\n-b\n+trailing \n" in worktree.patch().text
    assert apply_patch(repo, project.snapshot, worktree.patch(), blobs) == ["d/b"]
    assert not (tmp_path / "ran").exists()


def test_an_oversized_repository_is_refused_before_anything_is_stored(repo, blobs):
    with (repo / "huge.iso").open("wb") as file:
        file.truncate(snapshot.MAX_SNAPSHOT_BYTES + 1)
    with pytest.raises(CouncilError, match=r"1,024 MiB.*'huge\.iso'"):
        take_snapshot(repo, blobs)
    (repo / "huge.iso").rename(repo / ".env")
    with pytest.raises(CouncilError, match=f"--copy .* {ignored.MAX_COPY_BYTES >> 20} MiB"):
        take_snapshot(repo, blobs, copy=[".env"])
    assert not blobs.stored


def test_concurrent_snapshots_of_different_commits_do_not_mix(repo, start):
    for number in range(4):
        commit(repo, {"a": f"{number}"})
    with ThreadPoolExecutor() as pool:
        started = pool.map(lambda back: start(repo, ref=f"HEAD~{back}"), range(4))
    assert [(worktree.path / "a").read_text() for _, worktree in started] == ["3", "2", "1", "0"]


@pytest.mark.parametrize("rule", [{".gitignore": "env/\n"}, {"api/env/.gitignore": "*\n"}, {}])
def test_a_virtualenv_is_a_dependency_however_it_is_ignored(repo, start, rule):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo / "api/env"], check=True)
    (repo / "api/env/.gitignore").unlink(missing_ok=True)
    write(repo, {"api/new.py": "", **rule})
    project, worktree = start(repo)
    assert project.dependencies == ("api/env",)
    assert [path for path in files_in(worktree.path) if path.startswith("api/")] == ["api/new.py"]


def test_node_modules_is_part_of_the_project_only_where_it_is_committed(start, tmp_path):
    root = make_repo(tmp_path / "js", {"vendored/node_modules/old.js": ""})
    write(root, {"vendored/node_modules/new.js": "", "node_modules/x/node_modules/y.js": ""})
    project, worktree = start(root)
    assert project.dependencies == ("node_modules",)
    assert set(files_in(worktree.path)) == {"vendored/node_modules/old.js", "vendored/node_modules/new.js"}
