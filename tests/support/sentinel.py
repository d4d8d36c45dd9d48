"""A real master, replica and sentinel, each with a password, that stand in for one `RedisServer`."""

import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import redis

from tests.support.fleet import until
from tests.support.redis_server import RedisServer

NAME, PASSWORD, SENTINEL_PASSWORD = "council", "masters;secret@1", "sentinels/secret&2"
DOWN_AFTER_MS = 5000
"""Longer than a restart takes."""
_OPTIONS = ["--masterauth", PASSWORD, "--repl-diskless-sync-delay", "0", "--appendfsync", "always"]


class _Sentinel(RedisServer):
    def __init__(self, folder, master):
        super().__init__(folder, SENTINEL_PASSWORD)
        self.master = master

    def _arguments(self):
        config = self.folder / "sentinel.conf"
        config.write_text(
            f'port {self.port}\nbind 127.0.0.1\nrequirepass "{SENTINEL_PASSWORD}"\n'
            f"sentinel monitor {NAME} 127.0.0.1 {self.master.port} 1\n"
            f'sentinel auth-pass {NAME} "{PASSWORD}"\n'
            f"sentinel down-after-milliseconds {NAME} {DOWN_AFTER_MS}\n"
            f"sentinel failover-timeout {NAME} 5000\n"
        )
        return [config, "--sentinel"]


class ReplicatedRedis:
    def __init__(self, folder):
        self.folder = Path(folder)
        self._open = ExitStack()

    def __enter__(self):
        with ExitStack() as opened:
            self.master = opened.enter_context(self._server("first"))
            self.replica = opened.enter_context(self._server("second"))
            self._follow()
            self.sentinel = opened.enter_context(_Sentinel(self.folder / "sentinel", self.master))
            self._dead_sentinel = opened.enter_context(socket.socket())
            self._dead_sentinel.bind(("127.0.0.1", 0))  # It never listens, and nothing else can there.
            self._open = opened.pop_all()
        return self

    def __exit__(self, *_):
        self._open.close()

    @property
    def url(self):
        """Its first sentinel is down."""
        hosts = f"127.0.0.1:{self._dead_sentinel.getsockname()[1]},127.0.0.1:{self.sentinel.port}"
        query = f"sentinel_password={quote(SENTINEL_PASSWORD, safe='')}"
        return f"redis+sentinel://:{quote(PASSWORD, safe='')}@{hosts}/{NAME}/0?{query}"

    def kill(self):
        self.master.kill()

    def start(self):
        self.master.start()
        self._wait_for_replica()

    def cut_replica_off(self):
        """Whatever is written from now on is lost by a failover."""
        self._wait_for_replica()
        self.replica.call("CONFIG", "SET", "masterauth", "no longer right")
        self.master.call("CLIENT", "KILL", "TYPE", "replica")

    def promote_replica(self, *, forced=True):
        """Unless `forced`, the master must be dead, and the sentinel finds that out by itself."""
        if forced:
            until(self._starts_failover)
        until(lambda: self.sentinel.call("SENTINEL MASTER", NAME)["port"] == self.replica.port)
        self.master, self.replica = self.replica, self.master
        self.master.options = _OPTIONS

    def rejoin(self):
        """Bring the old master back as the new one's replica."""
        self.replica.options = [*_OPTIONS, "--replicaof", "127.0.0.1", str(self.master.port)]
        self.replica.start()
        self._wait_for_replica()

    def _server(self, name):
        return RedisServer(self.folder / name, PASSWORD, options=_OPTIONS)

    def _follow(self):
        self.replica.call("REPLICAOF", "127.0.0.1", self.master.port)
        self._wait_for_replica()

    def _wait_for_replica(self):
        def confirms():
            with redis.Redis.from_url(self.master.url, single_connection_client=True) as master:
                master.set("replicated", 1, px=1000)
                return master.wait(1, 100)

        until(confirms)

    def _starts_failover(self):
        """It refuses until it has heard from the replica."""
        with suppress(redis.ResponseError):
            return self.sentinel.call("SENTINEL", "FAILOVER", NAME)
