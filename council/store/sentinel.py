"""A Redis whose master is found through Sentinel: its URL, and a client that follows a failover."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import redis
from redis.connection import parse_url
from redis.sentinel import Sentinel

from council.errors import CouncilError
from council.masking import mask_url

DEFAULT_PORT = 26379
FOLLOW_SECONDS = 0.5
_SCHEMES = {"redis+sentinel": False, "rediss+sentinel": True}
_OWN_OPTIONS = {"sentinel_username": "username", "sentinel_password": "password"}


class _ThreadSafeSentinel(Sentinel):
    """Finds the master under a lock: two threads reordering redis-py's sentinels would drop one."""

    def __init__(self, addresses: list[tuple[str, int]], sentinel_kwargs: dict[str, Any]) -> None:
        super().__init__(addresses, sentinel_kwargs=sentinel_kwargs)
        self._discovering = threading.Lock()

    def discover_master(self, service_name: str) -> Any:
        with self._discovering:
            return super().discover_master(service_name)


@dataclass(frozen=True)
class Sentinels:
    """What a `redis+sentinel://` URL says."""

    addresses: list[tuple[str, int]]
    master: str
    db: int
    login: dict[str, str] = field(repr=False)
    """The master's `username` and `password`, where it has them."""
    sentinel_login: dict[str, str] = field(repr=False)
    tls: dict[str, Any] | None = field(repr=False)
    """Options for the sentinels and the master alike. None is no TLS."""

    @property
    def sentinel_options(self) -> dict[str, Any]:
        """The options for a connection to one sentinel. It gives up soon, as the next may answer."""
        return {"protocol": 2, "socket_timeout": 1, "socket_connect_timeout": 1} | self._secured(
            self.sentinel_login
        )

    def client(self, closed: threading.Event, **options: Any) -> redis.Redis:
        """A client of the master, which leaves it for the next as soon as the sentinels name one.

        Left alone, it would go on writing to a deposed master for seconds, and all of that would be lost.
        """
        sentinel = _ThreadSafeSentinel(self.addresses, sentinel_kwargs=self.sentinel_options)
        client: redis.Redis = sentinel.master_for(
            self.master, db=self.db, **self._secured(self.login), **options
        )

        def follow() -> None:
            with sentinel:
                while not closed.wait(FOLLOW_SECONDS):
                    with suppress(redis.RedisError):
                        client.connection_pool.get_master_address()  # type: ignore[attr-defined]

        threading.Thread(target=follow, name="sentinel", daemon=True).start()
        return client

    def _secured(self, login: dict[str, str]) -> dict[str, Any]:
        return login | ({} if self.tls is None else {"ssl": True} | self.tls)


def parse_sentinels(url: str) -> Sentinels | None:
    """Read a Sentinel URL. None for the URL of a single server."""
    scheme, _, rest = url.partition("://")
    if scheme not in _SCHEMES:
        return None
    try:
        return _parse(rest, tls=_SCHEMES[scheme])
    except _Malformed as fault:
        raise CouncilError(
            f"COUNCIL_REDIS_URL is {mask_url(url)}, which {fault}. Write {scheme}://[:PASSWORD@]HOST:PORT,"
            "HOST:PORT/MASTER[/DB][?sentinel_password=PASSWORD], percent-encoding the passwords."
        ) from None


class _Malformed(Exception):
    """A fault in a Sentinel URL. Its text quotes nothing, since any part of the URL may be a password."""


def _parse(rest: str, *, tls: bool) -> Sentinels:
    place, _, query = rest.partition("?")
    authority, _, path = place.partition("/")
    if "#" in rest or "@" in path or "@" in query:
        raise _Malformed("has a /, ?, # or @ out of place")
    user_info, _, hosts = authority.rpartition("@")
    addresses = [_address(host) for host in hosts.split(",")]
    master, _, db = path.rstrip("/").partition("/")
    if not master:
        raise _Malformed("does not name the master")
    if db and not (db.isascii() and db.isdigit()):
        raise _Malformed("has a database that is not a number")
    names = {name for name, _ in parse_qsl(query, keep_blank_values=True)} - _OWN_OPTIONS.keys()
    if not all(tls and name.startswith("ssl_") for name in names):
        raise _Malformed("has an option other than sentinel_username, sentinel_password or, with TLS, ssl_*")
    options = parse_url(f"redis://?{query}")  # type: ignore[no-untyped-call]
    user, _, password = user_info.partition(":")
    return Sentinels(
        addresses=addresses,
        master=unquote(master),
        db=int(db or 0),
        login={name: unquote(value) for name, value in (("username", user), ("password", password)) if value},
        sentinel_login={name: options.pop(key) for key, name in _OWN_OPTIONS.items() if key in options},
        tls=options if tls else None,
    )


def _address(host: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{host}")
        if parts.hostname and parts.port != 0 and not set(host) & set("; "):
            return parts.hostname, parts.port or DEFAULT_PORT
    raise _Malformed("has a sentinel that is not HOST or HOST:PORT")
