"""A real Redis for one test, on a port and a folder of its own."""

import functools
import os
import socket
import subprocess
import time
from pathlib import Path
from unittest import mock
from urllib.parse import quote

import platformdirs
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from council.embedded.programs import find_program

# Read before any test moves HOME: one fetch serves every test and every run.
SHARED_CACHE = platformdirs.user_cache_path("council")


@functools.cache
def redis_program():
    """A test that lets council start its own Redis puts this program's folder on PATH.

    TEST_REDIS_SERVER chooses another: a program's path, or a version to fetch from conda-forge.
    """
    if chosen := os.environ.get("TEST_REDIS_SERVER"):
        if "/" in chosen:
            return Path(chosen).absolute()
        with mock.patch.dict(os.environ, PATH=""):
            return find_program(["redis-server"], f"redis-server={chosen}", print, cache=SHARED_CACHE)
    return find_program(["redis-server", "valkey-server"], "redis-server", print, cache=SHARED_CACHE)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    def __init__(self, folder, password=None, certificate=None, options=()):
        """With `certificate`, a PEM file that also holds its key, it speaks only TLS."""
        self.options = list(options)
        self.certificate = certificate
        self.folder = Path(folder)
        self.password = password
        self.port = None
        self.process = None

    @property
    def url(self):
        login = f":{quote(self.password, safe='')}@" if self.password else ""
        if self.certificate:
            return f"rediss://{login}127.0.0.1:{self.port}/0?ssl_ca_certs={self.certificate}"
        return f"redis://{login}127.0.0.1:{self.port}/0"

    def __enter__(self):
        # Another test may take a free port before this server binds it.
        for _ in range(5):
            self.port = free_port()
            if self._launch():
                return self
        raise self._failure()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Start again after `kill`, on the same port and data."""
        if not self._launch():
            raise self._failure()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def call(self, *command):
        with redis.Redis.from_url(self.url, protocol=2) as client:
            return client.execute_command(*command)

    def checkpoint(self):
        """How long its append-only file is now, for `roll_back`."""
        return self._append_only_file().stat().st_size

    def roll_back(self, checkpoint):
        """Kill it and start it without what was written since, as after a power cut."""
        self.kill()
        os.truncate(self._append_only_file(), checkpoint)
        self.start()

    def _append_only_file(self):
        return max(self.folder.rglob("*.aof"), key=lambda file: ".incr." in file.name)

    def _arguments(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--dir", self.folder, "--save", ""]
        options += ["--appendonly", "yes", "--requirepass", self.password or ""]
        if pem := self.certificate:
            options += ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            options += ["--tls-cert-file", pem, "--tls-key-file", pem]
        return [*options, *self.options]

    def _launch(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "redis.log").open("ab") as log:
            self.process = subprocess.Popen(
                [redis_program(), *self._arguments()], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        while self.process.poll() is None:
            if self._answers():
                return True
            time.sleep(0.01)
        return False

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url, retry=Retry(NoBackoff(), 0), socket_timeout=1) as client:
                info = client.info()
        except redis.RedisError:
            return False
        return info["process_id"] == self.process.pid and not info.get("loading")

    def _failure(self):
        return RuntimeError(f"Redis did not start:\n{(self.folder / 'redis.log').read_text()}")
