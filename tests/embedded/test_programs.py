import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from council.embedded.programs import find_program
from tests.support.redis_server import free_port

NAMES = ["redis-server", "valkey-server"]


def test_a_program_on_path_is_used_under_any_of_its_names(tmp_path, monkeypatch):
    (tmp_path / "valkey-server").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_program(NAMES, "redis-server", pytest.fail) == tmp_path / "valkey-server"


def test_with_no_network_the_error_says_what_to_install(council_home):
    code = f"from council.embedded.programs import *; find_program({NAMES}, 'redis-server', print)"
    offline = {
        "COUNCIL_HOME": str(council_home),
        "PATH": "",
        "HTTPS_PROXY": f"http://127.0.0.1:{free_port()}",
    }
    done = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True)
    assert "CouncilError: redis-server is not on PATH" in done.stderr
    assert "install redis-server or valkey-server yourself" in done.stderr


@pytest.mark.downloads
def test_one_fetch_serves_concurrent_callers_and_replaces_an_interrupted_one(council_home, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    half_written = council_home / "cache/programs/redis-server/bin/redis-server"
    half_written.parent.mkdir(parents=True)
    half_written.touch()
    lines = []
    with ThreadPoolExecutor() as threads:
        [program] = set(threads.map(lambda _: find_program(NAMES, "redis-server", lines.append), range(3)))
    assert sum(line.startswith("Fetching") for line in lines) == 1
    assert b"Redis server" in subprocess.check_output([program, "--version"])
