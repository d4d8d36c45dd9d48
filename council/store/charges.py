"""What each job has paid for, read without its patches or transcripts."""

from collections.abc import Sequence
from typing import NamedTuple

from council.store import keys
from council.store.connection import Connection
from council.store.history import JOBS_A_CALL


class Charge(NamedTuple):
    """What one attempt spent."""

    model: str
    tokens: int
    cost_usd: float
    """As far as it is known."""
    is_priced: bool


def charges_of(connection: Connection, ids: Sequence[str]) -> list[list[Charge]]:
    """A list for each job. A leg that a replay reuses is charged to the job that ran it."""
    return [
        [Charge(model.decode(), tokens, float(cost), not unpriced) for model, tokens, cost, unpriced in job]
        for start in range(0, len(ids), JOBS_A_CALL)
        for job in connection.script(
            "charges", job_keys=list(map(keys.job, ids[start : start + JOBS_A_CALL]))
        )
    ]
