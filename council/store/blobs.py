import hashlib

from council.errors import CouncilError
from council.store.connection import Connection

# Until a job needs it, a chunk expires, so a producer that dies mid-submit leaves nothing behind.
UNCLAIMED_SECONDS = 3600


class BlobStore:
    """Snapshots and copied files, in chunks keyed by content."""

    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def put(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if not self.keep([digest]):
            self._redis.call("SET", _key(digest), data, "NX", "EX", UNCLAIMED_SECONDS)
        return digest

    def get(self, digest: str) -> bytes:
        data: bytes | None = self._redis.call("GET", _key(digest))
        if data is None:
            raise CouncilError(
                "Part of the job's snapshot is gone from Redis. Set its maxmemory-policy to noeviction, "
                "and submit the job again."
            )
        return data

    def keep(self, digests: list[str]) -> bool:
        return bool(self._redis.script("keep", [_key(digest) for digest in digests], UNCLAIMED_SECONDS))


def _key(digest: str) -> str:
    return f"council:blob:{digest}"
