"""A stand-in `workers` package shows what the real one is started with, and leaves when told to."""

import json
import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from council.config.schema import Settings
from council.embedded.processes import LOG_LIMIT, private_folder, start_lock, try_lock
from council.embedded.worker import LOCK_VARIABLE, ensure_worker, is_alive, retire
from council.errors import CouncilError
from council.paths import state_dir

POOL = "keys-rest"
URL = "unix:///nowhere/redis.sock"
WORKER = """
import json, os, pathlib, subprocess, sys, time
from council.embedded.worker import retire

notes = pathlib.Path(os.environ["NOTES"])
child = subprocess.Popen(["sleep", "60"])
seen = dict(pid=os.getpid(), child=child.pid, argv=sys.argv[1:], cwd=os.getcwd(), env=dict(os.environ))
(notes / "draft").write_text(json.dumps(seen))
(notes / "draft").rename(notes / f"started-{time.time_ns()}")

def is_idle():
    idle = (notes / "leave").exists()
    if idle:
        (notes / "leave").unlink()
        time.sleep(0.3)  # the moment in which a job is stored unseen
    return idle

while not retire(sys.argv[2], is_idle):
    time.sleep(0.02)
(notes / "retired").touch()
time.sleep(60)
"""


def until(condition):
    while not (result := condition()):
        time.sleep(0.02)
    return result


class StandIn:
    def __init__(self, notes):
        self.notes = notes

    def runs(self, code):
        (self.notes / "workers").mkdir(exist_ok=True)
        (self.notes / "workers/__init__.py").touch()
        (self.notes / "workers/__main__.py").write_text(code)

    def started(self):
        return [json.loads(note.read_text()) for note in sorted(self.notes.glob("started-*"))]


@pytest.fixture
def worker(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([".", "", "src", str(tmp_path)]))
    stand_in = StandIn(tmp_path)
    stand_in.runs(WORKER)
    yield stand_in
    for seen in stand_in.started():
        os.killpg(seen["pid"], 9)


def test_one_worker_starts_away_from_the_repository(worker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COUNCIL_HOME", "relative-home")
    for _ in range(5):
        ensure_worker(POOL, URL, Settings())
    [seen] = until(worker.started)
    assert sum("--pool" in child.cmdline() for child in psutil.Process().children()) == 1
    assert (seen["argv"][:2], seen["cwd"]) == (["--pool", POOL], "/")
    assert seen["env"]["COUNCIL_REDIS_URL"] == URL
    assert seen["env"]["COUNCIL_HOME"] == str(tmp_path / "relative-home")
    assert seen["env"]["PYTHONPATH"] == str(tmp_path)
    assert os.getsid(seen["pid"]) != os.getsid(0)


def test_a_killed_worker_is_replaced_though_its_children_live_on(worker):
    for count in range(1, 5):
        until(lambda: ensure_worker(POOL, URL, Settings()))
        until(lambda count=count: len(worker.started()) == count)
        os.kill(worker.started()[-1]["pid"], 9)
    assert all(psutil.pid_exists(seen["child"]) for seen in worker.started())


def test_a_job_stored_while_the_worker_decides_to_leave_gets_a_new_worker(worker):
    ensure_worker(POOL, URL, Settings())
    (worker.notes / "leave").touch()
    until(lambda: not (worker.notes / "leave").exists())
    ensure_worker(POOL, URL, Settings())
    until(lambda: len(worker.started()) == 2)
    assert psutil.pid_exists(worker.started()[0]["pid"])


def test_a_worker_leaves_when_its_state_is_deleted(worker):
    ensure_worker(POOL, URL, Settings())
    until(worker.started)
    shutil.rmtree(state_dir(), ignore_errors=True)
    until((worker.notes / "retired").exists)


@pytest.fixture
def own_folder(monkeypatch):
    """Makes this process the pool's worker, and gives the folder that holds its lock."""
    folder = private_folder(state_dir() / "workers")
    with try_lock(folder / f"{POOL}.alive") as lock:
        monkeypatch.setenv(LOCK_VARIABLE, str(lock.fileno()))
        yield folder


def test_a_worker_leaves_when_its_state_is_deleted_just_before_it_locks_it(own_folder, monkeypatch):
    def too_late(folder):
        shutil.rmtree(folder)
        return start_lock(folder)

    monkeypatch.setattr("council.embedded.worker.start_lock", too_late)
    assert retire(POOL, lambda: False)


def test_a_worker_leaves_when_its_state_is_moved(own_folder):
    own_folder.rename(own_folder.with_name("old"))
    assert retire(POOL, lambda: False)


def test_a_worker_that_leaves_spares_the_lock_of_one_started_meanwhile(own_folder, worker):
    def is_idle():
        shutil.rmtree(own_folder)
        ensure_worker(POOL, URL, Settings())
        until(worker.started)
        return True

    assert retire(POOL, is_idle)
    assert is_alive(POOL)


def test_a_worker_that_keeps_crashing_is_reported_with_its_words(worker):
    worker.runs("import a_missing_library")

    def keep_asking():
        ensure_worker(POOL, URL, Settings())

    with pytest.raises(CouncilError, match="No module named 'a_missing_library'"):
        until(keep_asking)


def test_the_log_is_bounded_and_keeps_its_end(worker):
    worker.runs(f"print('x' * {3 * LOG_LIMIT}, 'the end', flush=True)\n{WORKER}")
    ensure_worker(POOL, URL, Settings())
    until(worker.started)
    ensure_worker(POOL, URL, Settings())
    log = state_dir() / f"workers/{POOL}.log"
    until(lambda: 0 < log.stat().st_size <= LOG_LIMIT)
    assert log.read_text().endswith("the end\n")


def test_redis_waits_for_a_worker_that_is_slow_to_connect(worker, embedded, monkeypatch):
    monkeypatch.setenv("COUNCIL_IDLE_SECONDS", "0")
    worker.runs(
        "import os, redis, time; time.sleep(1.5);"
        "print('reached Redis:', redis.Redis.from_url(os.environ['COUNCIL_REDIS_URL']).ping())"
    )
    detached = (
        "from council.embedded import server, worker;"
        f"worker.ensure_worker({POOL!r}, server.ensure_redis(print), worker.Settings())"
    )
    subprocess.run([sys.executable, "-c", detached], check=True)
    assert until((state_dir() / f"workers/{POOL}.log").read_text).startswith("reached Redis")
    until(lambda: not (state_dir() / "redis/redis.pid").exists())
