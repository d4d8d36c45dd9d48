"""Chunks of files in Redis, stored once each under their hash."""

import hashlib
import secrets
import threading

from council.errors import CouncilError
from council.store.connection import Connection

# Until a job needs it, a chunk expires, so a producer that dies mid-submit leaves nothing behind.
UNCLAIMED_SECONDS = 3600


class _Submission(threading.local):
    """The chunks that one thread has stored or counted on, for the job that it is about to submit."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(8)
        self.digests: set[str] = set()


class BlobStore:
    """Snapshots and copied files, in chunks keyed by content."""

    def __init__(self, connection: Connection) -> None:
        self._redis = connection
        self._submission = _Submission()

    def put(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if not self.keep([digest]):
            self._keep([digest], data)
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
        self._submission.digests.update(digests)
        return self._keep(digests)

    def _keep(self, digests: list[str], *data: bytes) -> bool:
        chunks, own = list(map(_key, digests)), self._submission.id
        return bool(
            self._redis.script("keep", chunks=chunks, seconds=UNCLAIMED_SECONDS, submission=own, data=data)
        )

    def has(self, digests: list[str]) -> bool:
        return not digests or bool(self._redis.call("EXISTS", *map(_key, digests)) == len(digests))

    def abandon(self) -> None:
        """Delete what this thread has stored, unless a job or another submission needs it."""
        digests, self._submission.digests = self._submission.digests, set()
        if digests:
            self._redis.script("abandon", chunks=list(map(_key, digests)), submission=self._submission.id)


def _key(digest: str) -> str:
    return f"council:blob:{digest}"
