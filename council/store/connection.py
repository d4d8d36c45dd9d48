"""The Redis client, and Redis's failures in words a user can act on."""

import re
import threading
import time
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import MasterDownError, NoPermissionError
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from council.errors import CouncilError
from council.masking import mask_url
from council.store.scripts import Argument, Scalar, in_order, program
from council.store.sentinel import parse_sentinels

LONGEST_BLOCK_SECONDS = 1
DURABLE_SECONDS = 2
# A write that even a full Redis takes, since it begins by deleting.
_TOUCH = "redis.call('DEL', 'council:probe') redis.call('SET', 'council:probe', 1, 'PX', 1000)"
# What a master says once it is deposed or cut off from its replicas. Redis 6.2 wraps these in script errors.
_NOT_MASTER = re.compile(r"READONLY|MASTERDOWN|NOREPLICAS|UNBLOCKED|good replicas|min-replicas")


class StoreUnavailable(CouncilError):
    """Redis is away or full. The same call may succeed later."""


class CommandForbidden(CouncilError):
    """The server lacks the command or denies it to this user, as managed ones do with INFO and CONFIG."""


class LeaseLost(Exception):
    """The work belongs to someone else now, or is over."""


class Connection:
    """A Redis client that raises council's own errors."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._closed = threading.Event()
        options: dict[str, Any] = {
            "protocol": 2,
            "socket_timeout": LONGEST_BLOCK_SECONDS + 9,
            "socket_connect_timeout": 3,
            "max_connections": 1024,
            # One more try replaces a connection that went stale; longer waits are the caller's choice.
            "retry": Retry(NoBackoff(), 1),
        }
        try:
            if sentinels := parse_sentinels(url):
                self._redis = sentinels.client(self._closed, **options)
            else:
                _check_escaping(url)
                self._redis = redis.Redis.from_url(url, **options)
            # Made but not connected, so that an unknown option in the URL shows here.
            self._redis.connection_pool.make_connection()
        except (ValueError, TypeError, redis.RedisError):
            raise CouncilError(
                f"COUNCIL_REDIS_URL is {mask_url(url)}, which is not a Redis URL. Write "
                "redis://[:PASSWORD@]HOST:PORT/DB (rediss:// for TLS), percent-encoding the password."
            ) from None
        self._register = cache(lambda name, logged: self._redis.register_script(program(name, logged=logged)))

    def call(self, *command: str | bytes | float) -> Any:
        try:
            return self._redis.execute_command(*command)  # type: ignore[no-untyped-call]
        except redis.RedisError as error:
            raise self._explain(error) from None

    def batch(self, commands: Sequence[Sequence[str | bytes | float]]) -> list[Any]:
        """Several commands in one round trip. No MULTI: a full Redis refuses one even if it only reads."""
        pipeline = self._redis.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
        try:
            return pipeline.execute()
        except redis.RedisError as error:
            raise self._explain(error) from None

    def script(self, name: str, logged_as: Sequence[Scalar] = (), /, **arguments: Argument) -> Any:
        """Run a Lua script. With `logged_as`, the arguments of `logged.lua`, it runs within that one."""
        keys, argv = in_order(name, arguments)
        try:
            return self._register(name, bool(logged_as))(list(map(str, keys)), [*logged_as, *argv])
        except redis.RedisError as error:
            raise self._explain(error) from None

    def make_durable(self) -> bool:
        """Wait until what has been written would outlive `kill -9` and a failover.

        False if Redis went away meanwhile, or a replica did not confirm in time.
        """
        deadline = time.monotonic() + DURABLE_SECONDS
        try:
            # Under `appendfsync everysec`, writes wait in memory for up to 2 s behind a slow sync.
            while (info := self.call("INFO")).get("aof_buffer_length") and time.monotonic() < deadline:
                time.sleep(0.005)
            if not (replicas := info.get("connected_slaves")):
                return True
            # WAIT covers what came before the last write on its own connection.
            _, confirmed = self.batch([("EVAL", _TOUCH, 0), ("WAIT", replicas, DURABLE_SECONDS * 1000)])
        except CommandForbidden:
            return True  # There is no telling, which `doctor` says.
        except StoreUnavailable:
            return False
        return bool(confirmed >= replicas)

    def close(self) -> None:
        self._closed.set()
        self._redis.close()

    def _explain(self, error: redis.RedisError) -> Exception:
        where, said = f"Redis at {mask_url(self.url)}", str(error)
        if "LEASELOST" in said:
            return LeaseLost()
        if "CATCHINGUP" in said:
            return StoreUnavailable(f"{where} may have lost writes, which workers are making good.")
        if isinstance(error, redis.AuthenticationError):
            return CouncilError(f"{where} refused the password. Check COUNCIL_REDIS_URL.")
        if isinstance(error, MasterNotFoundError):
            return _no_master(where, said)
        if "maxmemory" in said:
            return StoreUnavailable(
                f"{where} is full. Free memory with `council gc --older-than 7d`, or raise its maxmemory."
            )
        if "MISCONF" in said:
            return StoreUnavailable(f"{where} cannot write to its disk, which may be full: {said}")
        if isinstance(error, redis.ReadOnlyError | MasterDownError) or _NOT_MASTER.search(said):
            self._redis.connection_pool.disconnect(inuse_connections=False)  # The address may have moved.
            return StoreUnavailable(f"{where} takes no writes for now: {said}")
        if isinstance(error, redis.ConnectionError | redis.TimeoutError):
            return StoreUnavailable(
                f"Cannot reach {where}: {said} Is it running, and is COUNCIL_REDIS_URL right?"
            )
        if isinstance(error, NoPermissionError) or "unknown command" in said:
            return CommandForbidden(
                f"{where} does not allow a command (council needs Redis 6.2 or newer): {said}"
            )
        return CouncilError(f"{where} refused a command (council needs Redis 6.2 or newer): {said}")


def _no_master(where: str, said: str) -> CouncilError:
    """`said` lists each sentinel that failed, and how."""
    if "AuthenticationError" in said:
        return CouncilError(f"{where}: a sentinel refused the password. Check sentinel_password in the URL.")
    if "certificate verify failed" in said:
        return StoreUnavailable(
            f"Cannot reach {where}: a sentinel's certificate is not trusted. Set ssl_ca_certs in the URL."
        )
    return StoreUnavailable(
        f"Cannot reach {where}: no sentinel names a live master. A failover may be under way. "
        "If not, check the sentinels' addresses and the master's name in COUNCIL_REDIS_URL."
    )


def _check_escaping(url: str) -> None:
    """A bare /, ? or # ends the host early, and part of the password would be taken for an address."""
    parts = urlsplit(url)
    if (
        parts.scheme != "unix"
        and "@" not in parts.netloc
        and ":" in parts.netloc
        and "@" in url.split("=")[0]
    ):
        raise ValueError
