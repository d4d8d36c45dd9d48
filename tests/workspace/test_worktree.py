import errno
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from council.records.failure import Failure
from council.records.project import Patch
from council.repo.delivery.apply import apply_patch
from council.repo.snapshot import take_snapshot
from tests.support.blobs import MemoryBlobs
from tests.support.repos import commit, files_in, git, make_repo, write
from workers.errors import AttemptFailed
from workers.workspace.worktree import Worktrees

FILES = {
    "a.txt": "one\n",
    "src/b.txt": "two\n",
    ".gitignore": ".env\n*.log\n",
    "src/.gitignore": "/out\n!k.log\n",
}


@pytest.fixture
def blobs():
    return MemoryBlobs()


@pytest.fixture
def worktrees(tmp_path, blobs):
    worktrees = Worktrees(tmp_path / "worker", blobs)
    yield worktrees
    worktrees.close()


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", FILES)


@pytest.fixture
def project(repo, blobs):
    return take_snapshot(repo, blobs).project


def shell(worktree, command):
    subprocess.run(["bash", "-ec", command], cwd=worktree.path, check=True, capture_output=True)


def changed(worktree):
    return {file.path for file in worktree.patch().files}


names = st.sampled_from(["a", "b", "né w", 'q"\\', "t\tn\n", "-x", "*[", ":c", ".gitattributes"])
contents = st.binary(max_size=30) | st.sampled_from(
    [b"", b"* text eol=crlf\n", b"a\r\nb\r\n", b"caf\xe9\n", b"same\n" * 30, b"same\n" * 30 + b"\xff"]
)
entries = st.tuples(st.sampled_from([0o644, 0o755]), contents) | st.tuples(st.just("link"), names)
trees = st.dictionaries(st.lists(names, min_size=1, max_size=2).map("/".join), entries, max_size=6)


def plant(root, tree):
    for name, (mode, content) in tree.items():
        if not any(other.startswith(f"{name}/") for other in tree):
            (root / name).parent.mkdir(exist_ok=True)
            if mode == "link":
                (root / name).symlink_to(content)
            else:
                (root / name).write_bytes(content)
                (root / name).chmod(mode)


def state(root):
    return {name: (data, (root / name).lstat().st_mode & 0o100) for name, data in files_in(root).items()}


@settings(max_examples=15)
@given(before=trees, after=trees)
@example(before={"a": ("link", "x")}, after={"b": ("link", "x"), "a/b": (0o644, b"where the link was")})
def test_patch_capture_round_trips_any_tree(worktrees, blobs, tmp_path, before, after):
    repo = make_repo(Path(tempfile.mkdtemp(dir=tmp_path)))
    plant(repo, before)
    project = take_snapshot(repo, blobs).project
    worktree = worktrees.create(project)
    assert state(worktree.path) == state(repo)
    shell(worktree, "find . -mindepth 1 -delete")
    plant(worktree.path, after)
    patch = Patch.model_validate_json(worktree.patch().model_dump_json())

    resumed = worktrees.create(project, patch)
    assert state(resumed.path) == state(worktree.path)
    assert resumed.patch() == patch
    apply_patch(repo, project.snapshot, patch, blobs)
    assert state(repo) == state(worktree.path)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git checkout -b other; echo x > n; git add -A; git commit -m x", {"n"}),
        ("echo x > n; rm -rf .git", {"n"}),
        ("git init sub; git init sub/deep; echo x | tee sub/n sub/deep/n sub/n.log", {"sub/n", "sub/deep/n"}),
        ("rm a.txt; git init a.txt; echo x > a.txt/n", {"a.txt", "a.txt/n"}),
        ("echo '*' > .gitignore; echo x | tee n n.log", {".gitignore", "n"}),
        ("echo x | tee out src/out src/k.log src/x.log", {"out", "src/k.log"}),
        ("mkdir __pycache__ env; touch __pycache__/a.pyc env/pyvenv.cfg env/x; ln -s . node_modules", set()),
        ("git update-index --assume-unchanged a.txt; echo eno > a.txt", {"a.txt"}),
        ("mv src lib; ln -s lib src", {"src", "lib/b.txt", "lib/.gitignore"}),
        ("rm a.txt; mkfifo a.txt pipe", {"a.txt"}),
        ("echo x | tee n.log m.log; git add -f n.log; git commit -m x", {"n.log"}),
        ("echo x > n.log; git update-index --index-version 4 --add n.log", {"n.log"}),
        ("echo '!n.log' >> .gitignore; echo x | tee n.log m.log", {".gitignore", "n.log"}),
        (
            "rm src/.gitignore; mkdir src/out; echo x | tee src/out/n src/n.log",
            {"src/.gitignore", "src/out/n"},
        ),
        ("echo '!*' > .gitignore; touch a.pyc council.local.toml; git add -f .", {".gitignore"}),
        ("echo x | tee n n.log; rm .git/index .gitignore; mkfifo .git/index", {"n", "n.log", ".gitignore"}),
        ("echo x | tee n n.log .git/index", {"n"}),
        (r"echo x > $'caf\351'; ln -s $'\351' link", {"caf\\xe9", "link"}),
    ],
)
def test_the_patch_holds_the_work_whatever_the_member_did(worktrees, project, command, expected):
    worktree = worktrees.create(project)
    assert not worktree.patch()
    shell(worktree, command)
    assert changed(worktree) == expected
    assert worktrees.create(project, worktree.patch()).patch() == worktree.patch()


def test_the_members_config_and_attributes_have_no_say(worktrees, project, tmp_path):
    worktree = worktrees.create(project)
    for key in ("core.fsmonitor", "filter.x.clean", "diff.external"):
        git(worktree.path, "config", key, f"touch {tmp_path}/ran")
    write(worktree.path, {".gitattributes": "* filter=x -diff text\n", "a.txt": "new\r\n"})
    shell(worktree, "touch n.log; git -c core.fsmonitor= -c filter.x.clean= add -f n.log")
    assert "+new\r\n" in worktree.patch().text
    assert "n.log" in changed(worktree)
    assert not (tmp_path / "ran").exists()


def test_only_files_that_are_not_utf8_become_binary(worktrees, project):
    worktree = worktrees.create(project)
    write(worktree.path, {"a.txt": "new\nlines\n", "latin": b"caf\xe9\n", "blob": b"\0\1"})
    patch = worktree.patch()
    assert patch.text.count("GIT binary patch") == 2
    assert "+new\n" in patch.text
    assert "+caf\ufffd\n" in patch.preview
    assert "GIT binary patch" not in patch.preview
    assert (patch.files[0].added, patch.files[0].removed) == (2, 1)


def test_a_tracked_file_that_a_rule_ignores_can_go_and_come_back(worktrees, repo, blobs):
    write(repo, {"kept.log": "x"})
    git(repo, "add", "-f", "kept.log")
    worktree = worktrees.create(take_snapshot(repo, blobs).project)
    write(worktree.path, {"kept.log": None})
    assert changed(worktree) == {"kept.log"}
    write(worktree.path, {"kept.log": "x"})
    assert not worktree.patch()


def test_copies_dependencies_and_setup_files_stay_out(worktrees, repo, blobs):
    write(repo, {".git/info/exclude": "key*\n*.so\n", "key [1]": "secret", "fast.so": "built"})
    worktree = worktrees.create(take_snapshot(repo, blobs, copy=["key*"]).project)
    assert (worktree.path / "key [1]").read_text() == "secret"
    write(worktree.path, {"gen/made": "by setup"})
    worktree.leave_out_changes()
    write(worktree.path, {"gen/made": "again", "gen/mine": "x", "fast.so": "", "key [1]": "edited"})
    assert changed(worktree) == {"gen/mine"}


@pytest.mark.parametrize(
    ("setup", "member", "expected"),
    [
        ("sed -i.log s/1/x/ lock; rm a.txt; chmod +x src/b.txt", "true", {}),
        ("sed -i.log s/1/x/ lock", "git checkout lock", {}),
        ("sed -i.log s/1/x/ lock", "sed -i.log s/5/y/ lock", {"lock": b"1\n2\n3\n4\ny\n"}),
        ("sed -i.log s/1/x/ lock", "sed -i.log s/x/y/ lock", {"lock": b"y\n2\n3\n4\n5\n"}),
        ("rm a.txt", "echo mine > a.txt", {"a.txt": b"mine\n"}),
    ],
)
def test_setup_changes_to_tracked_files_stay_out(worktrees, repo, blobs, setup, member, expected):
    commit(repo, {"lock": "1\n2\n3\n4\n5\n"})
    worktree, before = worktrees.create(take_snapshot(repo, blobs).project), files_in(repo)
    shell(worktree, setup)
    worktree.leave_out_changes()
    shell(worktree, f"{member}; echo new > new")
    git(repo, "apply", stdin=worktree.patch().text)
    assert changed(worktree) == {"new", *expected}
    assert files_in(repo) == before | expected | {"new": b"new\n"}


def test_a_resumed_leg_keeps_its_work_when_setup_runs_again(worktrees, project):
    first = worktrees.create(project)
    write(first.path, {"a.txt": "changed\n", "n": "new\n"})
    resumed = worktrees.create(project, first.patch())
    write(resumed.path, {"src/b.txt": "locked\n"})
    resumed.leave_out_changes()
    assert resumed.patch() == first.patch()


def test_a_given_patch_is_uncommitted(worktrees, project):
    first = worktrees.create(project)
    write(first.path, {"a.txt": "changed\n", "n": "new\n"})
    assert git(worktrees.create(project, first.patch()).path, "status", "--short") == " M a.txt\n?? n\n"


def test_a_committed_patch_is_what_ci_would_check_out(worktrees, project):
    first = worktrees.create(project)
    shell(first, "echo new | tee a.txt n.log; git add -f n.log; mv src lib; ln -s lib src")
    checked = worktrees.create(project, first.patch(), committed=True).path
    assert git(checked, "status", "--porcelain", "--ignored") == ""
    assert git(checked, "grep", "-l", "new").split() == ["a.txt", "n.log"]
    assert git(checked, "log", "--format=%s", "main..").split() == ["Patch"]


def test_an_ignored_file_is_in_the_patch_for_as_long_as_the_member_wants_it(worktrees, project):
    worktree = worktrees.create(project)
    shell(worktree, "echo x > n.log")
    for command, kept in [("true", False), ("git add -f n.log", True), ("git rm --cached n.log", False)]:
        shell(worktree, command)
        assert (changed(worktree), worktree.left_out()) == (({"n.log"}, []) if kept else (set(), ["n.log"]))


def test_what_is_left_out_is_named_without_caches(worktrees, repo, blobs):
    commit(repo, {".gitignore": "*.log\n*.o\n.env\n"})
    write(repo, {".env": "secret"})
    worktree = worktrees.create(take_snapshot(repo, blobs, copy=[".env"]).project)
    write(worktree.path, {"setup.log": ""})
    worktree.leave_out_changes()
    write(
        worktree.path,
        dict.fromkeys(["a.o", "__pycache__/a.pyc", "new/n.log", *(f"src/out/{n}" for n in "1234")], ""),
    )
    assert (changed(worktree), worktree.left_out()) == (set(), ["new/n.log", "src/out/"])
    shell(worktree, "git add -f .env")
    assert (changed(worktree), worktree.left_out()) == (set(), [".env", "new/n.log", "src/out/"])


@pytest.mark.parametrize("command", ["truncate -s 200M big", "yes 0123456789 | head -c 17M > big"])
def test_an_oversized_patch_is_the_members_failure(worktrees, project, command):
    worktree = worktrees.create(project)
    shell(worktree, f"echo x > a.txt; {command}")
    with pytest.raises(AttemptFailed, match="limit") as raised:
        worktree.patch()
    assert raised.value.failure is Failure.AGENT
    shell(worktree, "rm big")
    assert changed(worktree) == {"a.txt"}


def test_a_member_cannot_read_an_earlier_snapshot(worktrees, repo, project, blobs):
    worktrees.create(project)
    removed = git(repo, "rev-parse", "HEAD:a.txt").strip()
    commit(repo, {"a.txt": None})
    worktree = worktrees.create(take_snapshot(repo, blobs, history=False).project)
    objects = git(worktree.path, "cat-file", "--batch-all-objects", "--batch-check")
    assert "blob" in objects
    assert removed not in objects


def test_many_threads_and_workers_fetch_each_byte_once(worktrees, repo, project, blobs, tmp_path):
    other = Worktrees(tmp_path / "worker", blobs)
    with ThreadPoolExecutor(64) as pool:
        made = list(pool.map(lambda owner: owner.create(project), [worktrees, other] * 32))
    assert all(files_in(worktree.path) == files_in(repo) for worktree in made)
    commit(repo, {"a.txt": "later\n"})
    other.create(take_snapshot(repo, blobs).project)
    assert blobs.bytes_got == blobs.bytes_put
    other.close()


def test_tidy_removes_only_what_is_dead_or_old(worktrees, project, tmp_path):
    root, live = tmp_path / "worker", worktrees.create(project)
    crash = f"""
import os, pathlib
from workers.workspace.worktree import Worktrees
held = Worktrees(pathlib.Path({str(root)!r}), None)
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", crash], check=True, cwd=Path(__file__).parents[2])
    assert len(list(root.glob("worktrees/*/"))) == 2
    worktrees.tidy()
    assert len(list(root.glob("worktrees/*/"))) == 1
    (cache,) = root.glob("caches/*/")
    os.utime(cache, (0, 0))
    worktrees.tidy()
    assert not cache.exists()
    write(live.path, {"a.txt": "still works\n"})
    assert changed(live) == {"a.txt"}


def test_remove_copes_with_read_only_folders(worktrees, project):
    worktree = worktrees.create(project)
    shell(worktree, "chmod 0 src; chmod 500 .")
    worktree.remove()
    assert not worktree.path.parent.exists()


def test_a_full_disk_is_named_and_leaves_no_worktree(worktrees, project, monkeypatch, tmp_path):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(AttemptFailed, match="disk is full") as raised:
        worktrees.create(project)
    assert raised.value.failure is Failure.INFRASTRUCTURE
    assert not list(tmp_path.glob("worker/worktrees/*/*"))
