"""council from Python."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self, Unpack

from council.options import JobOptions
from council.producer.applying import apply_job, open_candidate, undo_job
from council.producer.producer import Producer
from council.producer.stats import model_stats
from council.records.result import Event, Job
from council.records.stats import Stats
from council.submit.job import draft_job, draft_list
from council.submit.replay import draft_replay

log = logging.getLogger("council")


class Client:
    """Submits and follows jobs. Bad input raises `CouncilError`; a job that fails is returned, not raised.

    Without `redis_url` or COUNCIL_REDIS_URL it brings its own Redis and worker, as the command does.
    A job may be named by any unique prefix of its id.
    """

    def __init__(self, redis_url: str | None = None, *, cwd: str | Path = ".") -> None:
        self._producer = Producer(redis_url, cwd=Path(cwd).resolve(), notify=log.warning)

    def submit(self, task: str, *, strategy: str = "compete", **options: Unpack[JobOptions]) -> str:
        """Start a job and return its id. The job goes on whatever becomes of this process."""
        with self._producer.submitting():
            return self._producer.start(draft_job(self._producer, strategy, task, options))

    def submit_tasks(self, file: str | Path | None = None, **options: Unpack[JobOptions]) -> str:
        """Work through a task list, by default tasks.md. Options such as `review` go in `params`."""
        with self._producer.submitting():
            return self._producer.start(draft_list(self._producer, file, options))

    def review(self, focus: str = "", **options: Unpack[JobOptions]) -> str:
        """Start a review of what has changed since `base`, and return its id. See the job's `findings`."""
        return self.submit(focus, strategy="review", **options | {"base": options.get("base") or ""})

    def get(self, job: str) -> Job:
        """The job as it stands now."""
        return self._producer.store.jobs.get(self._producer.resolve(job))

    def wait(self, job: str, *, timeout: float | None = None) -> Job:
        """The job once it has ended or is `waiting` at a gate. On `TimeoutError` it is still running."""
        job_id = self._producer.resolve(job)
        if not all(each.finished for each in self._producer.store.jobs.summaries([job_id])):
            return self._producer.wait(job_id, timeout)
        return self._producer.store.jobs.get(job_id)

    def events(self, job: str, *, after: str = "0") -> Iterator[Event]:
        """What has happened since the event with id `after`, then what happens, until the job ends."""
        return self._producer.follow(self._producer.resolve(job), after)

    def cancel(self, job: str) -> bool:
        """Stop its spending and keep its work. False if it had already ended."""
        return self._producer.cancel(self._producer.resolve(job))

    def approve(self, job: str, *, gate: str | None = None) -> None:
        """Let it go on from its gate. Name the gate if it waits at several."""
        self._producer.answer(self._producer.resolve(job), approved=True, gate=gate)

    def reject(self, job: str, *, gate: str | None = None) -> None:
        """Refuse what waits at its gate, so that nothing is built on it."""
        self._producer.answer(self._producer.resolve(job), approved=False, gate=gate)

    def replay(
        self,
        job: str,
        *,
        legs: Sequence[str] = (),
        model: str | None = None,
        fresh: bool = False,
        **options: Unpack[JobOptions],
    ) -> str:
        """Return the id of a new job that goes on with this one's stopped legs, or starts them `fresh`.

        Of a job's options it takes `judge`, `budget_tokens`, `budget_usd`, `max_retention` and
        `submitted_by`.
        """
        job_id = self._producer.resolve(job)
        return self._producer.start(
            draft_replay(self._producer, job_id, options, legs=legs, model=model, fresh=fresh)
        )

    def apply(
        self, job: str, *, leg: str | None = None, repo: str | Path | None = None, with_tests: bool = False
    ) -> list[str]:
        """Apply the winning patch, or a leg's: all of it or none. Returns the changed paths.

        `with_tests` adds the job's `offered_tests` to the winner.
        """
        job_id, root = self._producer.resolve(job), Path(repo) if repo else None
        return apply_job(self._producer, job_id, leg, root, with_tests=with_tests)

    def undo(self, job: str, *, leg: str | None = None, repo: str | Path | None = None) -> list[str]:
        """Take back the job's latest apply: all of it or none. Returns the changed paths."""
        return undo_job(self._producer, self._producer.resolve(job), leg, Path(repo) if repo else None)

    def checkout(self, candidate: str, folder: str | Path) -> Path:
        """Put the tree of `JOB[:LEG]` in a new or empty folder, and return its full path."""
        return open_candidate(self._producer, candidate, Path(folder))

    def stats(self) -> Stats:
        """How each model has done in the stored jobs."""
        return model_stats(self._producer.store)

    def close(self) -> None:
        self._producer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
