"""An apply or undo that is stopped at any step changes all of the files or none."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from council.cli.app import app
from council.errors import CouncilError
from council.repo.delivery.receipts import Receipt, receipts, receipts_dir
from council.repo.delivery.transaction import FolderChange, locked, settle_all, transact
from council.repo.edits import PLAIN, SYMLINK, File, read_files
from council.repo.folders import remove_folder
from tests.support.repos import files_in, write

BEFORE = {"repo/a": b"1\n2\n3\n4\nmine\n", "repo/d/b": b"b\n", "repo/secret": b"s", "list.md": b"[ ]"}
EDITS = {
    "a": File(PLAIN, b"theirs\n2\n3\n4\nmine\n"),
    "d/b": None,
    "d": File(SYMLINK, b"a"),
    "deep/er/file": File(PLAIN, b"new"),
    "secret": None,
}
AFTER = {"repo/a": EDITS["a"].content, "repo/d": "a", "repo/deep/er/file": b"new", "list.md": b"[x]"}
CHANGES_A_NAME = {"os.rename", "os.remove", "os.rmdir", "os.mkdir"}

# The child only changes files and exits, so other tests' threads do it no harm.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class World:
    """A checkout with a task list beside it."""

    def __init__(self, folder):
        self.folder, self.root, self.told = folder, folder / "repo", []
        self.receipt = Receipt(receipts_dir(self.root) / "1-a1-patch")
        self.reset()

    def reset(self):
        for folder in (self.folder, receipts_dir(self.root)):
            remove_folder(folder)
        write(self.folder, BEFORE)
        (self.root / "secret").chmod(0o600)

    def change(self, undo=False):
        edits = read_files(self.receipt.folder / "before", EDITS) if undo else EDITS
        box = {"list.md": File(PLAIN, b"[ ]" if undo else b"[x]")}
        with locked(self.root, self.told.append):
            pairs = ((self.root, edits), (self.folder, box))
            changes = [FolderChange(folder, read_files(folder, after), after) for folder, after in pairs]
            transact(self.root, changes, self.receipt, self.told.append, undo=undo)

    def settle(self):
        settle_all(self.told.append)

    def assert_all_or_nothing(self):
        found = files_in(self.folder)
        assert found in (BEFORE, AFTER)
        assert not list(self.folder.rglob(".council*"))
        if found == BEFORE:
            assert not (self.root / "deep").exists()
            assert (self.root / "secret").stat().st_mode & 0o777 == 0o600
        else:
            assert receipts(self.root) == [self.receipt]
            assert files_in(self.receipt.folder / "before") == {
                path.removeprefix("repo/"): content for path, content in BEFORE.items() if "/" in path
            }


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # It is slow, and matters only to a power cut.
    return World(tmp_path / "world")


def meets(accident, action, when):
    """Run `action` in a child, with `accident` before the first step that `when` picks. False if none was."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        happened = []

        def before_step(event, arguments):
            if event in CHANGES_A_NAME and not happened and when(event, arguments):
                happened.append(os.write(writer, b"!"))
                accident()

        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup it is ignored.
            sys.addaudithook(before_step)
            action()
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    with os.fdopen(reader, "rb") as pipe:
        return bool(pipe.read())


def at_step(number):
    """Making the copies in the state folder counts as one step."""
    steps = count()

    def is_next(event, arguments):
        path = str(arguments[1 if event == "os.rename" else 0])
        counts = "/world/" in path or path.endswith(("/pending", "/pending/before", ".json", "-patch"))
        return counts and not (event == "os.mkdir" and Path(path).exists()) and next(steps) == number

    return is_next


def before_replacing(name):
    return lambda event, arguments: event == "os.rename" and str(arguments[1]).endswith(f"world/{name}")


def sends(number):
    return lambda: os.kill(os.getpid(), number)


def disk_fails():
    raise OSError(errno.EIO, "broken disk")


@pytest.mark.parametrize("undo", [False, True], ids=["apply", "undo"])
def test_after_a_kill_at_any_step_no_file_is_missing_and_the_next_command_puts_things_right(world, undo):
    ends = set()
    for step in count():
        world.reset()
        if undo:
            world.change()
        if not meets(sends(signal.SIGKILL), lambda: world.change(undo), at_step(step)):
            break
        found = files_in(world.folder)
        assert all(found[path] in (BEFORE[path], AFTER[path]) for path in ("repo/a", "list.md"))
        world.settle()
        world.assert_all_or_nothing()
        ends.add(files_in(world.folder) == AFTER)
    assert ends == {True, False}
    assert files_in(world.folder) == (BEFORE if undo else AFTER)


def test_a_kill_at_any_step_of_the_rollback_is_put_right_too(world):
    for step in count():
        world.reset()
        assert meets(sends(signal.SIGKILL), world.change, before_replacing("list.md"))
        if not meets(sends(signal.SIGKILL), world.settle, at_step(step)):
            break
        world.settle()
        assert files_in(world.folder) == BEFORE
        world.assert_all_or_nothing()
    assert step > len(EDITS)


def test_an_error_at_any_step_needs_no_next_command(world):
    for step in count():
        world.reset()
        if not meets(disk_fails, world.change, at_step(step)):
            break
        assert files_in(world.folder) in (BEFORE, AFTER)
    assert step > len(EDITS)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda each: each.name)
def test_a_signal_waits_for_the_end_and_then_stops_the_command(world, number):
    def change_and_go_on():
        world.change()
        write(world.root, {"went-on": ""})

    assert meets(sends(number), change_and_go_on, before_replacing("repo/a"))
    assert files_in(world.folder) == AFTER
    world.assert_all_or_nothing()


def test_edits_since_the_kill_are_kept_and_a_conflict_is_named(world):
    assert meets(sends(signal.SIGKILL), world.change, before_replacing("list.md"))
    write(world.root, {"a": "theirs\n2\n3\n4\nlater\n", "deep/er/file": "later"})
    shutil.rmtree(next(world.folder.glob(".council*")))
    world.settle()
    later = {"repo/a": b"1\n2\n3\n4\nlater\n", "repo/deep/er/file": b"later"}
    assert files_in(world.folder) == BEFORE | later
    assert "'deep/er/file' changed again" in world.told[0]


def test_a_file_saved_during_the_apply_is_not_overwritten(world):
    def change():
        with suppress(CouncilError):
            world.change()

    assert meets(lambda: write(world.folder, {"list.md": "[ ] more"}), change, before_replacing("repo/a"))
    assert files_in(world.folder) == BEFORE | {"list.md": b"[ ] more"}


def test_a_second_command_waits_for_the_first(world):
    waiting, seen = threading.Event(), []

    def second():
        with locked(world.root, lambda text: waiting.set()):
            seen.append((world.root / "a").read_text())

    with locked(world.root, world.told.append):
        (thread := threading.Thread(target=second)).start()
        assert waiting.wait(10)
        write(world.root, {"a": "the first's"})
    thread.join()
    assert seen == ["the first's"]


def test_an_apply_that_is_refused_still_settles_the_one_that_was_killed(world, monkeypatch):
    assert meets(sends(signal.SIGKILL), world.change, before_replacing("list.md"))
    monkeypatch.setenv("COUNCIL_REDIS_URL", "not a URL")
    with pytest.raises(CouncilError):
        app(["apply", "--branch", "fix"], standalone_mode=False)
    assert files_in(world.folder) == BEFORE


@pytest.mark.skipif(not shutil.which("bwrap"), reason="It takes bubblewrap to mount a folder.")
def test_a_folder_that_is_mounted_into_the_checkout_is_patched_too(tmp_path):
    root = tmp_path / "repo"
    write(root, {"src/a": "old"})
    script = """
from pathlib import Path
from council.repo.edits import *
write_edits(Path.cwd(), {"src/a": File(PLAIN, b"new"), "src/link": File(SYMLINK, b"a")})
"""
    mounted = ["bwrap", "--dev-bind", "/", "/", "--bind", root / "src", root / "src"]
    subprocess.run([*mounted, sys.executable, "-c", script], cwd=root, check=True)
    assert files_in(root) == {"src/a": b"new", "src/link": "a"}
