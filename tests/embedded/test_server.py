import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest
import redis

from council.embedded.server import ensure_redis, socket_dir
from council.errors import CouncilError
from council.paths import state_dir

pytestmark = pytest.mark.usefixtures("embedded")

COMMAND = """
import redis
from council.embedded.server import ensure_redis
client = redis.Redis.from_url(ensure_redis(print))
client.incr("visits")
print(client.info()["process_id"], flush=True)
"""


def start_command(then=""):
    command = [sys.executable, "-c", COMMAND + then]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)


def redis_of(command):
    """Reads both pipes to their end, so this hangs if anything in the background holds one."""
    output, errors = command.communicate()
    assert command.returncode == 0, errors
    return int(output)


def connect():
    return redis.Redis.from_url(ensure_redis(print))


def until(condition):
    while not condition():
        time.sleep(0.02)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_concurrent_commands_share_one_server():
    commands = [start_command() for _ in range(4)]
    assert len({redis_of(command) for command in commands}) == 1
    assert connect().get("visits") == b"4"


def test_it_is_private_keeps_an_append_only_file_and_is_given_no_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-redis")
    client = connect()
    assert client.config_get("port", "appendonly", "aof-use-rdb-preamble") == {
        "port": "0",
        "appendonly": "yes",
        "aof-use-rdb-preamble": "no",
    }
    for folder in (socket_dir(), state_dir() / "redis"):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    supervisor = psutil.Process(client.info()["process_id"]).parent()
    assert "PATH" in supervisor.environ()
    assert "OPENAI_API_KEY" not in supervisor.environ()


@pytest.mark.parametrize("name", ["long" * 40, "a b?c#d%é"])
def test_any_home_works_and_keeps_its_url(embedded, monkeypatch, name):
    monkeypatch.setenv("COUNCIL_HOME", str(embedded / name))
    url = ensure_redis(print)
    monkeypatch.setenv("TMPDIR", str(embedded))
    assert ensure_redis(print) == url
    assert redis.Redis.from_url(url).ping()


def test_ctrl_c_does_not_reach_it():
    command = start_command("input()")
    pid = int(command.stdout.readline())
    os.killpg(command.pid, signal.SIGINT)
    command.communicate()
    assert connect().info()["process_id"] == pid


def test_it_comes_back_by_itself_after_kill_9():
    client = connect()
    client.set("job", "paid for")
    pid = client.info()["process_id"]
    os.kill(pid, signal.SIGKILL)
    until(lambda: (state_dir() / "redis/redis.pid").read_text().strip() != str(pid))
    assert connect().get("job") == b"paid for"


def test_a_killed_supervisor_leaves_no_server_behind_and_loading_is_waited_out():
    client = connect()
    client.eval("for i = 1, 100000 do redis.call('incr', 'n') end", 0)
    server = psutil.Process(client.info()["process_id"])
    server.parent().kill()
    until(lambda: gone(server.pid))
    assert connect().get("n") == b"100000"


def test_it_leaves_when_idle_but_never_under_a_command(monkeypatch):
    monkeypatch.setenv("COUNCIL_IDLE_SECONDS", "0")
    slow = "client.close(); import time; time.sleep(1); print(client.info()['process_id'])"
    before, after = start_command(slow).communicate()[0].split()
    assert before == after
    until(lambda: gone(int(after)))
    for _ in range(3):
        redis_of(start_command())
    assert connect().get("visits") == b"4"


def test_deleting_its_data_ends_it_and_the_next_command_starts_afresh(embedded, monkeypatch):
    monkeypatch.setenv("COUNCIL_HOME", str(embedded / ("long" * 40)))
    client = connect()
    client.set("job", "old")
    pid = client.info()["process_id"]
    shutil.rmtree(state_dir())
    assert connect().get("job") is None
    until(lambda: gone(pid))


def test_a_swept_socket_is_replaced():
    connect().set("visits", 1)
    until(lambda: connect().info()["uptime_in_seconds"] > 1)
    (socket_dir() / "redis.sock").unlink()
    redis_of(start_command())
    assert connect().get("visits") == b"2"


def write_program(folder, script):
    program = folder / "redis-server"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return folder


def test_a_server_that_cannot_start_is_reported_with_its_words(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(write_program(tmp_path, "echo Bad file format; exit 1")))
    with pytest.raises(CouncilError, match="Bad file format"):
        ensure_redis(print)


def test_a_full_disk_is_named_with_the_way_to_go_on(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(write_program(tmp_path, "exit 1")))
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=0))
    with pytest.raises(CouncilError, match=r"is full.*`council wait`"):
        ensure_redis(print)


@pytest.mark.parametrize("value", ["soon", "-1", "nan"])
def test_a_bad_idle_time_is_named(monkeypatch, value):
    monkeypatch.setenv("COUNCIL_IDLE_SECONDS", value)
    with pytest.raises(CouncilError, match="COUNCIL_IDLE_SECONDS"):
        ensure_redis(print)
