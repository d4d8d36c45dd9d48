"""What one worker process shares among the jobs and legs that it runs."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from typing import ParamSpec, TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_random_exponential

from council.broker import celery_app, nudge
from council.config.providers import available_providers, secret_values
from council.config.schema import Settings
from council.masking import mask_secrets
from council.records.job import FLEET
from council.records.models import ModelName
from council.routing.harnesses import available_harnesses
from council.store import Store
from council.store.connection import StoreUnavailable
from workers.lifetime import Identity
from workers.models.catalog import Models
from workers.shell.cores import Cores
from workers.workspace.workspaces import Workspaces

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")


class Services:
    """A worker's settings, store, models and workspaces."""

    def __init__(
        self, settings: Settings, redis_url: str, pool: str, identity: Identity, cores: Cores | None
    ) -> None:
        self.identity = identity
        self.id = identity.new_process_id()
        self.pool = pool
        self.settings = settings
        self.providers = available_providers(settings, os.environ)
        self.retention = {
            model: facts.retention
            for model, facts in settings.models.items()
            if facts.retention and ModelName.parse(model).provider in self.providers
        }
        self.harnesses = available_harnesses(settings, os.environ)
        self.store = Store(redis_url, self.id)
        self.celery = celery_app(redis_url)
        self.models = Models(settings, os.environ)
        self.workspaces = Workspaces(settings, redis_url, self.store, embedded=pool != FLEET, cores=cores)
        self.spec = lru_cache(maxsize=256)(self.store.jobs.spec)
        # Threads of their own, so that slow git work never holds up a reservation.
        self._threads = ThreadPoolExecutor(8, thread_name_prefix="redis")

    async def call_store(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call the store off the loop. A Redis that is away or full is waited for: the work is paid."""

        async def once() -> T:
            return await asyncio.get_running_loop().run_in_executor(
                self._threads, partial(call, *args, **kwargs)
            )

        return await self.through_outages(once)

    async def through_outages(self, once: Callable[[], Awaitable[T]]) -> T:
        """Call `once`, and again for as long as Redis is away or full."""
        with suppress(StoreUnavailable):  # Nearly every call succeeds, and need not pay for a retrier.
            return await once()
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(StoreUnavailable),
            wait=wait_random_exponential(0.1, max=1),
            before_sleep=_log_first_failure,
        )

        async def again() -> T:  # tenacity would not await what a lambda returns.
            return await once()

        return await retrying(again)

    def nudge(self, queue: str) -> None:
        self._threads.submit(nudge, self.celery, queue)

    def mask(self, text: str) -> str:
        return mask_secrets(text, secret_values(self.settings, os.environ)).encode(errors="replace").decode()


def _log_first_failure(state: RetryCallState) -> None:
    if state.attempt_number == 1 and state.outcome:
        log.warning("Waiting for Redis: %s", state.outcome.exception(), extra={"action": "redis_away"})
