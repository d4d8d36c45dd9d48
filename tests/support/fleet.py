"""A real Redis, real worker processes and a scripted provider, for tests and benchmarks."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from council.store import Store
from tests.support.forking import Forked
from tests.support.provider import Provider
from tests.support.redis_server import RedisServer

COUNCIL = str(Path(sys.executable).with_name("council"))
KEY = "sk-scripted-0123456789"


def until(condition, seconds=60):
    """For what announces nothing, such as a process going away."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return value


def models(*names):
    return [f"openai/{name}" for name in names]


def roster(*members, judge="arbiter"):
    """Command-line options for members and a judge on scripted models."""
    options = [word for model in models(*members) for word in ("-m", model)]
    return [*options, "--judge", f"openai/{judge}"] if judge else options


def leg_on(job, name):
    """The first leg that started on this scripted model."""
    return next(leg for leg in job.legs if leg.attempts and leg.attempts[0].model == f"openai/{name}")


@dataclass
class Ran:
    code: int
    out: bytes
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_council(*arguments, cwd, env, expect=0, stdin=b""):
    done = subprocess.run([COUNCIL, *map(str, arguments)], cwd=cwd, env=env, input=stdin, capture_output=True)
    ran = Ran(done.returncode, done.stdout, done.stderr.decode())
    assert "Traceback" not in ran.err, ran.err
    assert ran.code == expect, f"exit {ran.code}\n{ran.err}"
    return ran


class Fleet:
    def __init__(self, folder, password=None, certificate=None, *, redis=None, forks=False):
        """`redis` takes the place of a plain server. With `forks`, plain workers start as `Forked` does."""
        self._forks = forks
        self.folder = Path(folder)
        self.provider = Provider()
        self.models = self.provider.models
        self.redis = redis or RedisServer(self.folder / "redis", password, certificate)
        self._workers = []
        self._open = ExitStack()

    def __enter__(self):
        self._open.enter_context(self.provider)
        self._open.enter_context(self.redis)
        self.store = Store(self.redis.url)
        return self

    def __exit__(self, *_):
        for worker in self._workers:
            self.kill(worker)
        self.store.close()
        self._open.close()

    def environment(self, **more):
        """A value of None takes a variable out."""
        inherited = {
            name: os.environ[name] for name in ("PATH", "HOME", "LANG", "COUNCIL_HOME") if name in os.environ
        }
        ours = {
            "COUNCIL_REDIS_URL": self.redis.url,
            "OPENAI_BASE_URL": self.provider.url,
            "OPENAI_API_KEY": KEY,
            "COUNCIL_PATIENCE_SECONDS": 40,
        }
        return {name: str(value) for name, value in (inherited | ours | more).items() if value is not None}

    def start_worker(self, slots=8, *options, home=None, prefix=(), wait=True, **env):
        """A process with a home of its own, as on another machine. It gains `.home` and `.log`."""
        home = home or self.folder / f"worker-{len(self._workers)}"
        home.mkdir(parents=True, exist_ok=True)
        log = self.folder / f"worker-{len(self._workers)}.log"
        arguments = ["worker", "--concurrency", str(slots), *options]
        env = self.environment(COUNCIL_HOME=home, **env)
        with log.open("wb") as output:
            if self._forks and not (prefix or options or "PYTHONPATH" in env):
                worker = Forked(arguments, home, env, log)
            else:
                worker = subprocess.Popen(
                    [*prefix, COUNCIL, *arguments],
                    cwd=home,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
        worker.home, worker.log = home, log
        self._workers.append(worker)
        if wait:
            self.wait_until_listed(worker)
        return worker

    def wait_until_listed(self, worker):
        """Gives the process its `.id` in the fleet."""

        def listed():
            assert worker.poll() is None, worker.log.read_text()
            log = worker.log.read_text()
            return next((each.id for each in self.store.fleet.workers() if f"Worker {each.id} " in log), None)

        worker.id = until(listed)

    def kill(self, worker):
        if worker.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()

    def council(self, *arguments, cwd, expect=0, stdin=b"", **env):
        return run_council(*arguments, cwd=cwd, env=self.environment(**env), expect=expect, stdin=stdin)


def ask(client, *members, judge="arbiter", **options):
    """Submits a judged council on scripted models."""
    return client.submit(
        "Pick.", strategy="judge", models=models(*members), judge=f"openai/{judge}", **options
    )


def compete(client, *members, judge="arbiter", **options):
    return client.submit("Fix the word.", models=models(*members), judge=f"openai/{judge}", **options)


def most_at_once(requests):
    return max(sum(other.started <= each.started < other.ended for other in requests) for each in requests)


def worktrees_of(worker):
    return list(worker.home.glob("cache/work/worktrees/*/*/tree"))


def descendants(worker, named):
    """The processes with this name that the worker's commands have started."""
    found = []
    for process in psutil.Process(worker.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.name() == named:
                found.append(process)
    return found


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def expire_leases(fleet):
    """Spares a test the wait for a dead worker's leases. Those of live workers must not be among them."""
    for work in fleet.store.connection.call("ZRANGE", "council:v1:leases", 0, -1):
        fleet.store.connection.call("ZADD", "council:v1:leases", "XX", 0, work)


def kill_embedded_workers(home):
    """Those of this home, which are known by their pools' names."""
    pools = {path.stem for path in (home / "state/workers").glob("*.alive")}
    workers = [each for each in psutil.process_iter(["cmdline"]) if pools & set(each.info["cmdline"] or ())]
    assert workers
    for worker in workers:
        worker.kill()
    until(lambda: all(map(is_gone, workers)))
