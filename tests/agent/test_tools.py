import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.members import Folder, call, result_of
from workers.agent.tools import search
from workers.agent.workspace_files import MAX_FILE_BYTES, WorkspaceFiles, displayed

pytestmark = pytest.mark.anyio


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/note").write_text("private")
    files = {
        "a.py": "one\ntwo\n",
        "src/b.py": "two\n",
        "src/deep/c.ts": "TWO\n",
        "node_modules/d.py": "two\n",
        ".git/note": "private",
        "image": b"two\0",
    }
    folder = Folder(tmp_path / "tree", files)
    for name, target in {
        "out": "../outside",
        "note": "../outside/note",
        "git": ".git",
        "loop": "loop",
    }.items():
        (folder.path / name).symlink_to(target)
    os.mkfifo(folder.path / "pipe")
    return folder


@pytest.mark.parametrize(
    "path",
    [
        "../outside/note",
        "{tmp}/outside/note",
        "{tmp}/checkout/../outside/note",
        "out/note",
        "note",
        "loop/../out/note",
        "missing/../out/note",
        ".git/note",
        ".GIT/note",
        "git/note",
        "a\0",
        "x" * 5000,
    ],
    ids=lambda path: ascii(path[:30]),
)
async def test_no_tool_leaves_the_worktree(folder, tmp_path, path):
    path = path.format(tmp=tmp_path)
    for made in (
        call("read", path=path),
        call("ls", path=path.removesuffix("/note")),
        call("grep", pattern="priv", path=path),
        call("find", pattern="*", path=path),
        call("edit", path=path, old_text="private", new_text="x"),
        call("write", path=path, content="x"),
    ):
        assert (await result_of(made, folder)).startswith("Error: ")
    assert (tmp_path / "outside/note").read_text() == (folder.path / ".git/note").read_text() == "private"


@pytest.mark.parametrize(
    ("path", "why"), [("pipe", "regular"), ("image", "binary"), ("src", "folder"), ("huge", "too large")]
)
async def test_only_text_files_are_opened(folder, path, why):
    (folder.path / "huge").write_bytes(b"x" * (MAX_FILE_BYTES + 1))
    assert why in await result_of(call("read", path=path), folder)
    assert why in await result_of(call("write", path=path, content="x"), folder)


async def test_absolute_paths_are_accepted_and_shown_as_relative(folder):
    for root in (folder.path, folder.shell_path):
        assert await result_of(call("write", path=f"{root}/new/x", content="x"), folder) == "Wrote new/x."
        told = await result_of(call("bash", command=f"echo {root}/a.py {root} {root}-2; exit 3"), folder)
        assert told == f"a.py . {root}-2\n[Exit code 3.]"


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (call("read", path="a.py", offset=2, limit=None), "2\ttwo"),
        (call("ls", path="src"), "b.py\ndeep/"),
        (call("find", pattern="*.py"), "a.py\nsrc/b.py"),
        (call("find", pattern="src/*"), "src/b.py"),
        (call("find", pattern="src/**/*.{py,ts}"), "src/b.py\nsrc/deep/c.ts"),
        (call("find", pattern="deep/*", path="src"), "src/deep/c.ts"),
        (call("grep", pattern="two|private"), "a.py:2:two\nsrc/b.py:1:two"),
        (call("grep", pattern="two", glob="*.ts", ignore_case=True), "src/deep/c.ts:1:TWO"),
        (call("grep", pattern="two", path="node_modules"), "node_modules/d.py:1:two"),
        (call("grep", pattern="one", path="a.py"), "a.py:1:one"),
    ],
)
async def test_looking_around(folder, made, expected):
    assert await result_of(made, folder) == expected


async def test_a_bad_or_endless_pattern_is_an_error(folder, monkeypatch):
    monkeypatch.setattr(search, "GREP_SECONDS", 1)
    (folder.path / "slow").write_text("a" * 100 + "!")
    assert "did not finish" in await result_of(call("grep", pattern="(a+)+$"), folder)
    assert "Not a valid" in await result_of(call("grep", pattern="("), folder)


async def test_following_the_offsets_reads_every_line_once(folder):
    lines = [f"line {number} " * 8 for number in range(600)]
    (folder.path / "long").write_text("\n".join(lines))
    seen, pages = [], 0
    while len(seen) < len(lines):
        told = await result_of(call("read", path="long", offset=len(seen) + 1), folder)
        seen += [line.partition("\t")[2] for line in told.split("\n") if "\t" in line]
        assert len(seen) == len(lines) or told.endswith(f"offset={len(seen) + 1}.]")
        pages += 1
    assert seen == lines
    assert pages > 1


async def test_long_command_output_keeps_both_ends(folder):
    told = await result_of(call("bash", command="seq 100000"), folder)
    assert told.startswith("1\n2\n")
    assert told.endswith("100000\n[Exit code 0.]")
    assert "left out" in told
    assert len(told) < 17_000


async def test_a_command_cannot_outlast_the_deadline(folder):
    await result_of(call("bash", command="true", timeout=9999), folder, deadline=time.monotonic() + 600)
    await result_of(call("bash", command="true", timeout=5), folder)
    assert folder.timeouts[0] <= 600
    assert folder.timeouts[1] == 5


@pytest.mark.parametrize(
    "made",
    [
        call("edit", path="run", old_text="a\nb", new_text="a\n\\1\nb"),
        call("write", path="run", content="caf\ufffd\na\n\\1\nb\n"),
    ],
)
async def test_changes_keep_line_endings_bytes_and_mode(folder, made):
    (folder.path / "run").write_bytes(b"caf\xe9\r\na\r\nb\r\n")
    (folder.path / "run").chmod(0o755)
    await result_of(made, folder)
    assert folder["run"] == b"caf\xe9\r\na\r\n\\1\r\nb\r\n"
    assert (folder.path / "run").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize(
    ("made", "why"),
    [
        (call("edit", path="f", old_text="a", new_text="b"), "2 times"),
        (call("edit", path="f", old_text="z", new_text="b"), "not in f"),
        (call("edit", path="f", old_text="\ufffd", new_text="b"), "not UTF-8"),
        (call("write", path="f", content="b\ufffd\n"), "not UTF-8"),
    ],
)
async def test_a_doubtful_change_is_refused(folder, made, why):
    (folder.path / "f").write_bytes(b"a a\xe9\n")
    assert why in await result_of(made, folder)
    assert folder["f"] == b"a a\xe9\n"


@given(
    st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\xe9", b"\xe8", "é".encode(), b"\x0c"])), st.booleans()
)
def test_writing_back_what_was_read_changes_no_byte(tmp_path_factory, pieces, has_bom):
    data = b"\xef\xbb\xbf" * has_bom + b"".join(pieces)
    folder = Folder(tmp_path_factory.mktemp("t") / "tree", {"f": data})
    worktree = WorkspaceFiles(folder)
    worktree.write(worktree.locate("f"), displayed(data).replace("\r\n", "\n"))
    assert folder["f"] == data
