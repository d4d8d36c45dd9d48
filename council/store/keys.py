"""The names of Redis keys and queues. `lua/prelude.lua` says what each holds."""

from council.records.base import FORMAT
from council.records.models import ModelName

JOBS = "council:jobs"
IDS = "council:ids"
WORKERS = "council:workers"
MAIN = "council:main"


def job(job_id: str) -> str:
    return f"council:job:{job_id}"


def leg(job_id: str, leg_id: str) -> str:
    return f"{job(job_id)}:leg:{leg_id}"


def transcript(job_id: str, leg_id: str, attempt: int) -> str:
    return f"{job(job_id)}:transcript:{attempt}:{leg_id}"


def lock(digest: str) -> str:
    return f"council:lock:{digest}"


def unhealthy(pool: str, model: str) -> str:
    # Another pool may have other keys and endpoints, and so reach what this one cannot.
    return f"council:unhealthy:{pool}:{ModelName.parse(model).plain}"


def job_queue(pool: str, version: int | None = None) -> str:
    # With the format in its name, a queue is never read by a worker too old for what is in it.
    return f"council.v{version or FORMAT}.{pool}.jobs"


def leg_queue(pool: str, provider: str | None, harness: str | None = None, version: int | None = None) -> str:
    """The queue for legs on one provider and harness. A worker reads those that it can serve.

    Commands need neither.
    """
    prefix = f"council.v{version or FORMAT}.{pool}"
    if harness:
        return f"{prefix}.harnesses.{harness}.{provider}"
    return f"{prefix}.legs.{provider}" if provider else f"{prefix}.commands"
