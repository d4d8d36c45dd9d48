"""Ties a caller's key to one request and one job, so that a retry is never paid for twice."""

import hashlib

from council.errors import CouncilError
from council.store.connection import Connection

KEEP_SECONDS = 7 * 24 * 3600


class IdempotencyKey:
    """One caller's key. Both methods refuse it if it first came with another request."""

    def __init__(self, connection: Connection, name: str, request: str) -> None:
        self._redis = connection
        self._key, self._request = f"council:idempotency:{_digest(name)}", _digest(request)

    def job(self) -> str | None:
        stored = self._redis.call("GET", self._key)
        return self._job_in(stored) if stored else None

    def claim(self, job_id: str) -> str:
        """Tie the key to this job, unless it has one already. Returns the job that it is tied to."""
        return self._job_in(
            self._redis.script(
                "set_once", key=self._key, value=f"{self._request} {job_id}", seconds=KEEP_SECONDS
            )
        )

    def _job_in(self, stored: bytes) -> str:
        request, job_id = stored.decode().split()
        if request != self._request:
            raise CouncilError(
                f"This Idempotency-Key started job {job_id} from another request. Use a new key."
            )
        return job_id


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
