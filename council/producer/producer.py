"""A connection to a fleet, or to the Redis and workers that this machine brings along."""

import getpass
import hashlib
import os
import secrets
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from council.config.providers import connection
from council.config.schema import Settings
from council.config.settings import load_own_settings
from council.embedded.pools import is_intact, pool_name, same_keys, toolchain_of, with_toolchain
from council.embedded.server import ensure_redis, redis_url
from council.embedded.worker import ensure_worker, is_alive
from council.errors import CouncilError, ExitCode
from council.records.job import FLEET, Gate, JobSpec, Outcome
from council.records.models import ModelName
from council.records.result import Event, Job, Worker
from council.repo.locate import find_root
from council.routing.apis import check_model
from council.routing.policy import Policy
from council.store import Store, keys
from council.store.connection import StoreUnavailable
from council.store.leases import LEASE_SECONDS

_CANCELLED = Outcome(status="cancelled", exit_code=ExitCode.CANCELLED, reason="The job was cancelled.")


@dataclass(frozen=True)
class Draft:
    """A job that is ready to start."""

    spec: JobSpec
    settings: Settings
    writes_code: bool = False


class Producer:
    """Starts, follows and stops jobs. The commands, the client and the service all work through one."""

    def __init__(self, redis_url: str | None = None, *, cwd: Path, notify: Callable[[str], None]) -> None:
        self.cwd, self.notify = cwd, notify
        self.settings = load_own_settings(find_root(cwd))
        configured = self.settings.redis_url
        self._fleet_url = redis_url or (configured.get_secret_value() if configured else None)
        self._worker_settings: dict[str, Settings] = {}

    @property
    def embedded(self) -> bool:
        return self._fleet_url is None

    @cached_property
    def store(self) -> Store:
        return Store(self._fleet_url or ensure_redis(self.notify))

    @cached_property
    def _celery(self) -> Any:
        from council.broker import celery_app  # Commands that only read need no Celery.

        return celery_app(self.store.connection.url)

    @contextmanager
    def submitting(self) -> Iterator[None]:
        """Wrap the drafting and starting of a job, so that one that is refused leaves no chunks in Redis."""
        try:
            yield
        finally:
            self.abandon_chunks()

    def abandon_chunks(self) -> None:
        """Delete the chunks that this thread has stored, and that no job has taken."""
        if store := self.__dict__.get("store"):
            with suppress(CouncilError):  # They expire, too.
                store.blobs.abandon()

    def close(self) -> None:
        self.abandon_chunks()
        for name in ("store", "_celery"):
            if opened := self.__dict__.pop(name, None):
                opened.close()

    def pool_for(self, settings: Settings, toolchain: Mapping[str, str] = {}) -> str:
        environ = with_toolchain(os.environ, toolchain)
        return pool_name(settings, environ, settings.env) if self.embedded else FLEET

    def whereabouts(self, settings: Settings, toolchain: Mapping[str, str] = {}) -> dict[str, Any]:
        """A new job's fields that say who starts it and where it runs. `toolchain` is an earlier job's."""
        return {
            "pool": self.pool_for(settings, toolchain),
            "toolchain": toolchain_of(with_toolchain(os.environ, toolchain)) if self.embedded else {},
            "submitted_by": settings.submitted_by or _login(),
        }

    def policy(self, settings: Settings) -> Policy:
        return Policy(settings.max_retention, settings.models, [each.retention for each in self._workers()])

    def check_chains(self, chains: Iterable[Sequence[str]], settings: Settings) -> None:
        """Refuse a chain with no model that is permitted and that somebody could ask."""
        policy = self.policy(settings)
        for chain in dict.fromkeys(map(tuple, chains)):
            permitted = policy.require(chain)
            if all(faults := [self.why_unserved(model, settings) for model in permitted]):
                raise CouncilError(" ".join(dict.fromkeys(filter(None, faults))))

    def why_unserved(self, model: str, settings: Settings) -> str | None:
        try:
            self.check_providers([model], settings)
        except CouncilError as error:
            return str(error)
        return None

    def _workers(self) -> list[Worker]:
        return [] if self.embedded else self.store.fleet.workers(FLEET)

    def check_providers(self, models: Iterable[str], settings: Settings) -> None:
        """Refuse a model that nobody could ask."""
        workers = self._workers()
        for model in map(ModelName.parse, models):
            check_model(model, settings)
            if self.embedded:
                connection(model.provider, settings, os.environ)
            elif workers and not any(model.provider in worker.providers for worker in workers):
                raise CouncilError(
                    f"No running worker has a key or endpoint for {model.provider}, which {model} needs. "
                    "Start one that has; `council workers` lists them."
                )

    def warm_up(self, spec: JobSpec, settings: Settings) -> None:
        """Have the job's own worker running, if there is no fleet."""
        if self.embedded:
            self._worker_settings[spec.pool] = settings
            # Not `self.store`, which would wait for Redis: the worker has seconds of imports to do first.
            ensure_worker(spec.pool, redis_url(), settings, spec.toolchain)

    def start(self, draft: Draft) -> str:
        from council.broker import nudge

        spec = draft.spec
        self.store.jobs.submit(spec)
        nudge(self._celery, keys.job_queue(spec.pool))
        self.warm_up(spec, draft.settings)
        self._make_durable(f"job {spec.id}")
        return spec.id

    def _make_durable(self, what: str) -> None:
        """Wait until Redis has confirmed the writes, or warn. No worker has a log to restore them from."""
        if not self.store.connection.make_durable():
            self.notify(f"warning: Redis or a replica has not confirmed {what}, which may yet be lost.")

    def resolve(self, job: str | None) -> str:
        """A job's id from a unique prefix, or else the last one submitted from here."""
        if job is None:
            for last in self.store.jobs.latest(1, origin_of(self.cwd)):
                return last
            raise CouncilError("You have submitted no job from here. Name one; `council jobs` lists them.")
        found = self.store.jobs.starting_with(job.strip().lower(), 6) if job.strip() else []
        if len(found) > 1:
            raise CouncilError(f"{job!r} could be {', '.join(found)}. Give more of the id.")
        if not found:
            raise CouncilError(f"There is no job {job!r}. `council jobs` lists them.")
        return found[0]

    def cancel(self, job_id: str) -> bool:
        """Stop a job. False if it had already ended."""
        cancelled = self.store.jobs.end(job_id, _CANCELLED)
        if cancelled:
            self._make_durable("the cancellation")
        return cancelled

    def wait(self, job_id: str, timeout: float | None = None) -> Job:
        """The job once it has ended or waits for a person."""
        for _ in self.follow(job_id, timeout=timeout):
            pass
        return self.store.jobs.get(job_id)

    def wait_until_stopped(self, job_id: str, seconds: float = 3) -> None:
        """Give a cancelled job's legs this long to store their work, so that what is read next is final."""
        with suppress(TimeoutError):
            self.wait(job_id, seconds)

    def answer(self, job_id: str, *, approved: bool, gate: str | None = None) -> Gate:
        """Approve or reject the job's open gate, which must be named if there are several."""
        from council.broker import nudge

        open_gates = {each.key: each for each in self.store.gates.all(job_id) if each.approved is None}
        if len(open_gates) > 1 and gate is None:
            raise CouncilError(f"Job {job_id} waits at {', '.join(open_gates)}. Name one with --gate.")
        if open_gates and gate not in (None, *open_gates):
            raise CouncilError(f"--gate: job {job_id} waits at {', '.join(open_gates)}, not at {gate!r}.")
        chosen = open_gates.get(gate or next(iter(open_gates), ""))
        if chosen is None or not self.store.gates.answer(job_id, chosen, approved=approved):
            raise CouncilError(f"Job {job_id} is not waiting for an answer. See `council show {job_id}`.")
        self._make_durable("the answer")
        spec = self.store.jobs.spec(job_id)
        nudge(self._celery, keys.job_queue(spec.pool, spec.format))
        if trouble := self.why_stalled(spec):  # The answer itself stands.
            self.notify(trouble)
        return chosen

    def follow(self, job_id: str, after: str = "0", timeout: float | None = None) -> Iterator[Event]:
        """A job's events until it ends or waits for a person, through any outage of Redis or its workers."""
        spec, began = self.store.jobs.spec(job_id), time.monotonic()
        last_said = None
        while timeout is None or time.monotonic() - began < timeout:
            try:
                events = self.store.jobs.events(job_id, after)
                if not events and self._has_ended(job_id, after):
                    return
                trouble = None if events else self.tend(spec)
            except StoreUnavailable as error:
                events, trouble = [], f"Waiting. {error}"
                time.sleep(0.5)
                self.revive_redis()
            if trouble and trouble != last_said:
                self.notify(last_said := trouble)
            for event in events:
                after = event.id
                yield event
                if event.kind == "ended" or (
                    event is events[-1] and event.kind == "waiting" and self.is_at_rest(job_id)
                ):
                    return
        raise TimeoutError(f"Job {job_id} has not ended after {timeout} s. It goes on.")

    def revive_redis(self) -> None:
        """Start the embedded Redis again after an outage. A fleet's is for its operator to start."""
        if self.embedded:
            ensure_redis(self.notify)

    def _has_ended(self, job_id: str, after: str) -> bool:
        """Whether a follower has no more to read: it began after the last event, or the job is deleted."""
        return self.is_at_rest(job_id) and not self.store.jobs.events(job_id, after)

    def is_at_rest(self, job_id: str) -> bool:
        """Whether the job has ended, waits for a person, or has been deleted."""
        return all(each.at_rest for each in self.store.jobs.summaries([job_id]))

    def why_stalled(self, spec: JobSpec) -> str | None:
        """`tend`, for a caller that goes on whatever it finds."""
        try:
            return self.tend(spec)
        except StoreUnavailable:
            return None
        except CouncilError as error:
            return str(error)

    def tend(self, spec: JobSpec) -> str | None:
        """Keep a quiet job going, or say why it cannot."""
        if spec.limits.deadline and (self.store.jobs.seconds_left(spec.id) or 0) < -LEASE_SECONDS:
            self.store.jobs.end(spec.id, Outcome.late())  # No worker has, so none may be left.
        if self.store.jobs.is_ending(spec.id):
            # With no worker left, nobody else would close the legs of a cancelled job.
            self.store.leases.reap(spec.id)
            return None
        self.store.fleet.check_writable()
        if self.embedded:
            return self._revive(spec)
        if not (workers := self.store.fleet.workers(spec.pool)):
            return "No worker is running. Waiting for one: start `council worker` on the same Redis."
        # The legs of a chain go to a model that is served.
        chains = [spec.main_chain, spec.replay.chain if spec.replay else (), *(s.chain for s in spec.seats)]
        chained = {model for chain in chains if len(chain) > 1 for model in chain}
        keyless = {s.model for s in spec.seats if not s.metered} - {s.model for s in spec.seats if s.metered}
        needed = {ModelName.parse(model).provider for model in set(spec.all_models) - chained - keyless}
        if missing := sorted(needed.difference(*(worker.providers for worker in workers))):
            return f"No running worker has a key for {', '.join(missing)}. Its legs wait for one."
        return None

    def _revive(self, spec: JobSpec) -> str | None:
        """Replace an embedded job's worker if it has died, but never with one on other keys."""
        if is_alive(spec.pool):
            return None
        settings = self._worker_settings.get(spec.pool, self.settings)
        environ = with_toolchain(os.environ, spec.toolchain)
        ours = pool_name(settings, environ, spec.project.env if spec.project else settings.env)
        if not same_keys(spec.pool, ours):
            raise CouncilError(
                f"The worker of job {spec.id} is gone, and council has other keys or endpoints here than "
                f"where it was submitted. Run `council wait {spec.id}` in a shell that has those, or cancel "
                "and replay it from here."
            )
        if (
            ensure_worker(spec.pool, self.store.connection.url, settings, spec.toolchain)
            and ours != spec.pool
        ):
            own = "variables and settings" if is_intact(spec.toolchain) else "PATH, variables and settings"
            return f"The job's worker had gone. The new one has this shell's {own}."
        return None


def _login() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None


def new_job_id() -> str:
    # Led by a letter, so that no shell, YAML file or spreadsheet takes it for a number.
    return secrets.choice("abcdf") + secrets.token_hex(6)[1:]


def origin_of(where: Path) -> str:
    """A digest of this host, user and checkout, by which the last job from here is found."""
    place = find_root(where) or where.resolve()
    return hashlib.sha256(os.fsencode(f"{socket.gethostname()}\0{os.getuid()}\0{place}")).hexdigest()[:16]
