"""The Redis client, the Lua scripts, and Redis's failures in words a user can act on."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from council.config.masking import mask_url
from council.errors import CouncilError

LONGEST_BLOCK_SECONDS = 1


class StoreUnavailable(CouncilError):
    """Redis is away or full. The same call may succeed later."""


class LeaseLost(Exception):
    """The work belongs to someone else now, or is over."""


class Connection:
    def __init__(self, url: str) -> None:
        self.url = url
        try:
            _check_escaping(url)
            self._redis = redis.Redis.from_url(
                url,
                protocol=2,
                socket_timeout=LONGEST_BLOCK_SECONDS + 9,
                socket_connect_timeout=3,
                max_connections=1024,
                # One more try replaces a connection that went stale; longer waits are the caller's choice.
                retry=Retry(NoBackoff(), 1),
            )
            # Made but not connected, so that an unknown option in the URL shows here.
            self._redis.connection_pool.make_connection()
        except (ValueError, TypeError, redis.RedisError):
            raise CouncilError(
                f"COUNCIL_REDIS_URL is {mask_url(url)}, which is not a Redis URL. Write "
                "redis://[:PASSWORD@]HOST:PORT/DB (rediss:// for TLS), percent-encoding the password."
            ) from None
        self._register = cache(lambda name: self._redis.register_script(_source("prelude") + _source(name)))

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

    def script(self, name: str, keys: Sequence[str], *arguments: str | float) -> Any:
        try:
            return self._register(name)(keys, arguments)
        except redis.RedisError as error:
            raise self._explain(error) from None

    def close(self) -> None:
        self._redis.close()

    def _explain(self, error: redis.RedisError) -> Exception:
        where, said = f"Redis at {mask_url(self.url)}", str(error)
        if "LEASELOST" in said:
            return LeaseLost()
        if isinstance(error, redis.AuthenticationError):
            return CouncilError(f"{where} refused the password. Check COUNCIL_REDIS_URL.")
        if "maxmemory" in said:
            return StoreUnavailable(
                f"{where} is full. Free memory with `council gc --older-than 7d`, or raise its maxmemory."
            )
        if "MISCONF" in said:
            return StoreUnavailable(f"{where} cannot write to its disk, which may be full: {said}")
        if isinstance(error, redis.ConnectionError | redis.TimeoutError | redis.ReadOnlyError):
            return StoreUnavailable(
                f"Cannot reach {where}: {said} Is it running, and is COUNCIL_REDIS_URL right?"
            )
        return CouncilError(f"{where} refused a command (council needs Redis 6.2 or newer): {said}")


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


def _source(name: str) -> str:
    return (files("council.store") / "lua" / f"{name}.lua").read_text(encoding="utf-8")
