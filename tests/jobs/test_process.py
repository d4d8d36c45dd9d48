"""What only a real process shows: signals, pipes, a terminal, and what starting up imports."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.fleet import COUNCIL, models, roster
from tests.support.provider import accepts, calls, says, turns

FIX = "echo right > word.txt"
STALLS = says("...", breaks="stalls")
HEAVY = {"pydantic", "redis", "celery", "kombu", "rich", "pydantic_ai", "openai", "workers"}


@pytest.fixture
def start(fleet, repo):
    started = []

    def start(*arguments, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        environment = fleet.environment(TERM="xterm", COLUMNS=100)
        started.append(subprocess.Popen([COUNCIL, *arguments], cwd=repo, env=environment, **streams))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_ctrl_c_cancels_the_job_it_started_and_keeps_the_work(start, fleet, repo):
    fleet.models.update(a=turns(calls("bash", command=FIX), STALLS))
    process = start("compete", "Fix.", *roster("a", "a"), "--apply", "--json")
    fleet.provider.wait_for(lambda: len(fleet.provider.requests) == 4)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    job = json.loads(out)
    assert (process.returncode, job["status"]) == (130, "cancelled")
    assert all("+right" in leg["answer"] for leg in job["legs"])
    assert f"Cancelled job {job['id']}".encode() in err
    assert (repo / "word.txt").read_text() == "wrong\n"
    fleet.provider.wait_for(lambda: sum(request.hung_up for request in fleet.provider.requests) == 2)


@pytest.mark.parametrize("command", [["wait"], ["watch", "--json"]])
def test_ctrl_c_leaves_a_watched_job_running(start, fleet, client, command):
    fleet.models.update(a=STALLS)
    job_id = client.submit("Pick.", strategy="judge", models=models("a", "a"), judge="openai/arbiter")
    process = start(*command, stderr=subprocess.STDOUT)
    assert any(b"advisor" in line for line in process.stdout)
    process.send_signal(signal.SIGINT)
    assert f"council cancel {job_id}".encode() in process.stdout.read()
    assert (process.wait(), client.get(job_id).status) == (130, "running")


def test_closed_pipes_change_neither_the_outcome_nor_the_exit_code(start, fleet, repo):
    fleet.models.update(a=turns(calls("bash", command=FIX), says("Done.")), arbiter=accepts)
    reader, writer = os.pipe()
    os.close(reader)
    assert start("compete", "Fix.", *roster("a", "a"), "--apply", stdout=writer, stderr=writer).wait() == 0
    assert (repo / "word.txt").read_text() == "right\n"
    watcher = start("watch", "--json", stdout=writer)
    os.close(writer)
    assert (watcher.communicate()[1].count(b"\n"), watcher.returncode) == (1, 0)


@pytest.mark.parametrize("arguments", [["ask"], ["ask", "-"]])
def test_a_closed_stdin_holds_no_task(start, arguments):
    process = start(*arguments, preexec_fn=lambda: os.close(0))
    assert (b"The task is empty" in process.communicate()[1], process.returncode) == (True, 1)


def test_init_asks_nothing_of_a_closed_stdin(start, repo):
    process = start("init", "--force", preexec_fn=lambda: os.close(0))
    assert (b"Wrote" in process.communicate()[1], process.returncode) == (True, 0)


def test_a_terminal_gets_live_rows_and_none_of_the_models_escapes(start, fleet):
    fleet.models.update(a=turns(calls("\x1b]0;title\x07[/x]"), says("\x1b]52;c;aGk=\x07 [/y]")))
    screen, terminal = pty.openpty()
    process = start("ask", "Pick.", *roster("a", "a"), stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):  # Linux ends a terminal with EIO.
        while chunk := file.read(4096):
            shown += chunk
    assert process.wait() == 0
    assert b"\x1b[?25l" in shown, "a live display hides the cursor"
    assert b"\\x1b]52;c;aGk=\\x07 [/y]" in shown
    assert b"\x1b]" not in shown


@pytest.mark.parametrize("arguments", [[], ["--help"], ["--version"]])
def test_help_imports_nothing_heavy_and_creates_nothing(arguments, council_home):
    done = subprocess.run([sys.executable, "-X", "importtime", COUNCIL, *arguments], capture_output=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert (done.returncode, b"council" in done.stdout, "typer" in imported) == (0, True, True)
    assert not imported & HEAVY
    assert not list(council_home.iterdir())
