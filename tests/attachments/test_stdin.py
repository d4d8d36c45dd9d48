"""`--file -`, and piped input that nothing asks for."""

import os
import pty
import sys
from contextlib import ExitStack

import pytest

from council.cli.stdin import attach_stdin
from council.errors import CouncilError
from tests.support.fleet import roster
from tests.support.provider import prefers, says


def test_stdin_is_attached_beside_a_file(fleet, tmp_path):
    fleet.models.update(a=says("apples"), b=says("pears"), arbiter=prefers("pears"))
    (tmp_path / "server.log").write_text("disk quota exceeded\n")
    flags = ["--file", "server.log", "--file", "-", "--json", *roster("a", "b")]
    ran = fleet.council("ask", "What broke?", *flags, cwd=tmp_path, stdin=b"exit status 122\n")
    assert [each["name"] for each in ran.json["attachments"]] == ["server.log", "stdin"]
    assert all("exit status 122" in request.text for request in fleet.provider.requests)
    assert "warning" not in ran.err


def test_piped_input_beside_a_task_is_left_out_with_a_warning(fleet, tmp_path):
    fleet.models.update(a=says("apples"), b=says("pears"), arbiter=prefers("pears"))
    ran = fleet.council("ask", "What broke?", *roster("a", "b"), cwd=tmp_path, stdin=b"exit status 122\n")
    assert "--file -" in ran.err
    assert not any("122" in request.text for request in fleet.provider.requests)


def test_stdin_cannot_be_both_the_task_and_a_file():
    with pytest.raises(CouncilError, match="both"):
        attach_stdin(["-"], holds_task=True)


@pytest.mark.parametrize(
    ("source", "warns"),
    [
        *(("full pipe", True), ("open pipe", True), ("full file", True)),
        *(("closed pipe", False), ("empty file", False), ("null", False), ("terminal", False)),
    ],
)
def test_the_warning_is_for_what_may_hold_input_and_reads_none(source, warns, tmp_path, monkeypatch, capsys):
    data = b"input" if source.startswith("full") else b""
    (file := tmp_path / "file").write_bytes(data)
    with ExitStack() as stack:
        ends = os.pipe() if source.endswith("pipe") else pty.openpty()[::-1]
        stdin, writer = (
            stack.enter_context(os.fdopen(*each, 0)) for each in zip(ends, ("rb", "wb"), strict=True)
        )
        writer.write(data)
        if source in ("full pipe", "closed pipe"):
            writer.close()
        if path := {"full file": file, "empty file": file, "null": os.devnull}.get(source):
            stdin = stack.enter_context(open(path, "rb"))  # noqa: PTH123
        monkeypatch.setattr(sys, "stdin", stdin)
        attach_stdin(None, holds_task=False)
        assert ("--file -" in capsys.readouterr().err) is warns
        assert not data or stdin.read() == data
