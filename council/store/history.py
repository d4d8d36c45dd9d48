"""Every stored contest in brief, read without its task, patches or transcripts."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from council.records.base import FORMAT
from council.records.choice import Choice, read_choices
from council.store import keys
from council.store.connection import Connection

# Redis serves nobody else while a script runs.
JOBS_A_CALL = 200


class PastLeg(NamedTuple):
    """As much of a member's leg as the statistics need."""

    id: str
    member: str
    paid_by: str
    """The job that ran it, which a replay that reuses it is not."""
    ended: str
    """The failure, or else `done`."""
    verified: bool | None
    attempts: list[tuple[str, float | None]]
    """The model and cost of each that started."""


class Contest(NamedTuple):
    """A judged job that ran to its end."""

    job: str
    strategy: str
    verifies: bool
    winners: list[str]
    legs: list[PastLeg]
    """Its members' legs, in the order admitted."""
    choices: tuple[Choice, ...]
    stage: str = ""
    """The phase or task, if it is only a part of its job."""


def contests(connection: Connection) -> Iterator[Contest]:
    """Every stored contest, oldest first."""
    jobs = [keys.job(each.decode()) for each in connection.call("ZRANGE", keys.JOBS, 0, -1)]
    for start in range(0, len(jobs), JOBS_A_CALL):
        rows = json.loads(
            connection.script("history", job_keys=jobs[start : start + JOBS_A_CALL], own_format=FORMAT)
        )
        for job, strategy, verifies, winners, legs, choices in rows:
            yield Contest(
                job,
                strategy,
                verifies,
                json.loads(winners),
                [_past_leg(*leg) for leg in legs],
                read_choices(choices),
            )


def _past_leg(
    leg_id: str, member: str, paid_by: str, ended: str, verified: str, attempts: list[tuple[str, str | None]]
) -> PastLeg:
    costs = [(model, None if cost is None else float(cost)) for model, cost in attempts]
    return PastLeg(leg_id, member, paid_by, ended, verified == "1" if verified else None, costs)
