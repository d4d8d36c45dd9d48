"""Reads for the page: jobs a page at a time, and where a job's budget stands."""

from pydantic import Field

from council.records.base import Value
from council.store import keys
from council.store.connection import Connection

CURSOR = r"[0-9]{1,18}-[\w-]+"
"""The time and id of a page's last job. It stays good when jobs are added or deleted."""


class Budget(Value):
    """A job's budget at one moment, in tokens."""

    budget: int = Field(description="0 is no limit.")
    spent: int
    reserved: int = Field(description="For requests in flight.")
    held: int = Field(description="For arbiters that have yet to start.")


def jobs_before(connection: Connection, cursor: str, most: int) -> dict[str, str]:
    """Ids, newest first, each with the cursor for the jobs that follow it."""
    time, _, last_id = (cursor or "+inf").partition("-")
    tied = connection.call("ZCOUNT", keys.JOBS, time, time)
    flat = connection.call("ZREVRANGEBYSCORE", keys.JOBS, time, "-inf", "WITHSCORES", "LIMIT", 0, tied + most)
    rows = [(int(float(score)), name.decode()) for name, score in zip(flat[::2], flat[1::2], strict=True)]
    older = [row for row in rows if row < (float(time), last_id)]
    return {job_id: f"{score}-{job_id}" for score, job_id in older[:most]}


def budget_of(connection: Connection, job_id: str) -> Budget:
    budget, spent, reserved, held = connection.script("budget", job=keys.job(job_id))
    return Budget(budget=budget, spent=spent, reserved=reserved, held=held)
