"""What can be shown of macOS and Windows on Linux. No test here reads the profile as macOS would."""

import asyncio
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from council.errors import CouncilError
from council.routing.harnesses import presets
from tests.support.shells import Bench, make_virtualenv, need_sandbox, until, write
from workers.errors import AttemptFailed
from workers.harnesses import logins
from workers.harnesses.channels import listening_to
from workers.shell import sandbox
from workers.shell.seatbelt import profile

CONFINES_NOTHING = '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"'
# Confines by the parameters alone, with bubblewrap.
OBEYS_PARAMETERS = """#!/bin/bash
shift 2; mounts=() hidden=()
while [ "$1" != -- ]; do
    case $1 in
        -DHIDDEN*) [ -d "${1#*=}" ] && mounts+=(--tmpfs "${1#*=}") && hidden+=(--remount-ro "${1#*=}");;
        -DREADABLE*) mounts+=(--ro-bind "${1#*=}" "${1#*=}");;
        -DWRITABLE*) mounts+=(--bind "${1#*=}" "${1#*=}");;
    esac
    shift
done
exec BWRAP --unshare-all --cap-drop ALL --ro-bind / / --dev /dev "${mounts[@]}" "${hidden[@]}" "$@"
"""


@pytest.fixture
def sandbox_exec(tmp_path, monkeypatch):
    def install(script):
        write(tmp_path, {"sandbox-exec": script})
        monkeypatch.setattr(profile, "PROGRAM", str(tmp_path / "sandbox-exec"))
        monkeypatch.setattr(sandbox, "USES_SEATBELT", True)
        sandbox.why_no_sandbox.cache_clear()

    yield install
    sandbox.why_no_sandbox.cache_clear()


@pytest.mark.parametrize(
    ("script", "why"),
    [
        (CONFINES_NOTHING, "does not confine.*hidden file.*write outside.*socket.*closed port.*signal"),
        ("#!/bin/sh\necho 'syntax error' >&2; exit 65", "syntax error"),
        ("#!/bin/sh\necho []", "confines too much"),
        ("#!/bin/sh\n", "could not be probed"),
    ],
    ids=["open", "broken", "shut", "mute"],
)
@pytest.mark.anyio
async def test_a_sandbox_exec_that_fails_the_probe_is_not_used(sandbox_exec, tmp_path, script, why):
    sandbox_exec(script)
    assert (await Bench(tmp_path, "auto").run("echo ran")).output == "ran\n"
    with pytest.raises(AttemptFailed, match=f"A sandbox is required.*{why}"):
        await Bench(tmp_path / "strict", "required").run("true")


@pytest.mark.anyio
async def test_one_that_confines_is_given_the_paths_that_a_command_needs(sandbox_exec, tmp_path, user_home):
    need_sandbox()
    sandbox_exec(OBEYS_PARAMETERS.replace("BWRAP", shutil.which("bwrap")))
    bench = Bench(tmp_path, "required")
    write(user_home, {"diary": "private"})
    write(bench.checkout, {".env": "private"})
    make_virtualenv(bench.checkout / ".venv", sys.executable, bench.checkout / "src")
    command = f'check && touch a ~/a "$TMPDIR/a" && ! cat {user_home}/diary && ! cat {tmp_path}/check*/.env'
    result = await bench.run(command, {"src/app.py": "NAME = 'worktree'"}, dependencies=(".venv",))
    assert result.passed, result.output
    assert result.output.startswith("worktree library\n")


def test_no_path_is_part_of_the_profile_and_inner_folders_come_last():
    odd = Path('/a/")(allow default)("')
    _, _, text, *rest = profile.wrap(["true"], profile.Reach([odd / "b", Path("/a")], [odd], []))
    assert "allow default" not in text
    assert rest == ["-DHIDDEN_0=/a", f"-DREADABLE_1={odd}", f"-DHIDDEN_2={odd}/b", "--", "true"]
    assert text.index('"HIDDEN_0"') < text.index('"READABLE_1"') < text.index('"HIDDEN_2"')


@pytest.mark.anyio
async def test_tmpdir_has_room_for_a_socket_and_does_not_last(tmp_path):
    bench = Bench(tmp_path / ("long" * 20), "off")
    manager = "import multiprocessing; multiprocessing.Manager()"
    async with bench.shell() as first, bench.shell() as second:
        result = await first.run(f'{shlex.quote(sys.executable)} -c "{manager}" && echo "$TMPDIR"', 60)
        assert result.output == f"{first.layout.tmp}\n"
        shutil.rmtree(second.layout.scratch)  # As when a dead worker's worktrees are removed.
        bench.shells.tidy()
        assert (first.layout.tmp.exists(), second.layout.tmp.exists()) == (True, False)
    assert not first.layout.tmp.exists()


@pytest.mark.anyio
async def test_an_agents_output_is_heard_though_the_loop_misses_it(tmp_path, monkeypatch):
    monkeypatch.setattr(asyncio.get_running_loop(), "add_reader", lambda *_: None)
    heard = bytearray()
    with listening_to(tmp_path / "pipe", heard.extend):
        writing = asyncio.create_task(asyncio.to_thread((tmp_path / "pipe").write_bytes, b"x" * 300_000))
        await until(lambda: len(heard) == 300_000)
        await writing


def test_claude_codes_login_is_taken_from_the_keychain_only_if_lent(tmp_path, user_home, monkeypatch):
    file = ".claude/.credentials.json"
    write(tmp_path, {"security": '#!/bin/sh\necho "made up for $3"', "locked": "#!/bin/sh\nexit 36"})
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(logins, "_SECURITY", tmp_path / "security")
    claude = presets()["claude"].model_copy(update={"login": (file,)})
    assert logins.read_login("claude", claude) == {file: b"made up for Claude Code-credentials"}
    assert logins.read_login("claude", claude.model_copy(update={"login": ()})) == {}
    monkeypatch.setattr(logins, "_SECURITY", tmp_path / "locked")
    with pytest.raises(CouncilError, match="unlock its Keychain"):
        logins.read_login("claude", claude)


@pytest.mark.parametrize(
    "code", ["from council.cli import main; main()", "from council import Client", "import council.client"]
)
def test_windows_is_refused_by_name(code):
    windows = "import logging, pathlib, sys; sys.platform = 'win32'; sys.modules['fcntl'] = None"
    ran = subprocess.run([sys.executable, "-c", f"{windows}; {code}"], capture_output=True, text=True)
    lines = ran.stderr.split(os.linesep)[:-1]
    assert ran.returncode == 1
    assert "WSL" in lines[-1]
    assert len(lines) == 1 or "main" not in code
