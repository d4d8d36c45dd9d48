"""The worker process: a Celery worker whose tasks claim work from the store."""

import gc
import logging
import os
import resource
import signal
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

from celery import bootsteps, signals
from celery.exceptions import SecurityWarning
from celery.worker.consumer import Consumer

from council.broker import CLAIM_TASK
from council.config.schema import Settings
from council.errors import CouncilError
from council.logs import LogFormat, log_to_stderr
from council.store.connection import StoreUnavailable
from workers.expiry import expire_for_ever
from workers.heartbeat import Heartbeat
from workers.lifetime import EXIT_WITHIN_SECONDS, Identity, new_worker_id, stop_signals
from workers.runtime import Runtime
from workers.services import Services
from workers.shell.cores import Cores

log = logging.getLogger(__name__)

TIDY_SECONDS = 600
RECONNECT_SECONDS = 0.5
SPARE_FILES = 512
FILES_A_SLOT = 8
"""A leg holds a connection to its model, and pipes to its command or its MCP servers."""


class _Tick(bootsteps.StartStopStep):  # type: ignore[misc]
    """Keeps waking Celery's loop. Without prefetch, it could take a second to notice a freed slot."""

    requires: ClassVar[set[str]] = {"celery.worker.components:Timer"}

    def start(self, worker: Any) -> None:
        worker.timer.call_repeatedly(0.02, lambda: None)


def serve(
    settings: Settings,
    redis_url: str,
    pool: str,
    slots: int,
    retire: Callable[[Runtime], bool] | None = None,
    log_format: LogFormat = "text",
    identity: Identity | None = None,
    cores: Cores | None = None,
) -> None:
    """Work until a signal to stop, or until `retire`, asked every second, says to. Then exit the process.

    One process of several is given the `identity` and the `cores` that they share.
    """
    services = Services(settings, redis_url, pool, identity or Identity(new_worker_id(), slots), cores)
    _start_log(services, log_format)
    _allow_open_files(SPARE_FILES + FILES_A_SLOT * slots)
    stopping = threading.Event()
    for number in stop_signals():
        signal.signal(number, lambda *_: stopping.set())
    runtime = Runtime(services, slots)
    heartbeat = Heartbeat(runtime)
    services.models.warm_up()
    # The SDKs' objects live for ever, and walking them would pause the loop at every full collection.
    gc.freeze()
    gc.set_threshold(20_000)  # A request makes thousands of short-lived objects, and few cycles.

    def on_ready(**_: object) -> None:
        heartbeat.start()
        log.info(
            "Worker %s is ready: %d slots%s; providers %s",
            services.identity.id,
            slots,
            f" in process {os.getpid()}" if identity else "",
            ", ".join(services.providers),
            extra={"action": "worker_ready"},
        )
        if why := services.workspaces.unsandboxed:
            log.warning("Commands are not sandboxed: %s", why, extra={"action": "unsandboxed"})

    def keep_house() -> None:
        while not stopping.wait(1) and not (retire and retire(runtime)):
            pass
        _shut_down(runtime, heartbeat, 0)

    signals.worker_ready.connect(on_ready)
    runtime.start()
    threading.Thread(target=keep_house, name="housekeeping", daemon=True).start()
    threading.Thread(target=_tidy, args=[services], name="tidy", daemon=True).start()
    threading.Thread(target=expire_for_ever, args=[services], name="expiry", daemon=True).start()
    try:
        _wait_for_redis(services)
    except CouncilError:
        services.workspaces.close()
        raise
    _celery_worker(runtime).start()
    _shut_down(runtime, heartbeat, 1)


def _allow_open_files(count: int) -> None:
    """Raise the soft limit, which is often 1,024 or 256. No further than needed: commands inherit it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= count:
        return
    with suppress(ValueError, OSError):  # macOS has a ceiling below its hard limit.
        allowed = count if hard == resource.RLIM_INFINITY else min(count, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        soft = allowed
    if soft < count:
        log.warning(
            "A process may open %d files, and its slots may need %d. Raise `ulimit -Hn`, or add --processes.",
            soft,
            count,
            extra={"action": "few_files"},
        )


def _wait_for_redis(services: Services) -> None:
    """Wait until Redis takes writes. Raises what waiting cannot mend, such as a wrong password."""
    trouble = None
    while True:
        try:
            return services.store.fleet.check_writable()
        except StoreUnavailable as error:
            if str(error) != trouble:
                log.warning("Waiting for Redis: %s", trouble := str(error), extra={"action": "redis_away"})
        time.sleep(RECONNECT_SECONDS)


def _celery_worker(runtime: Runtime) -> Any:
    app = runtime.services.celery

    def claim(queue: str) -> None:
        runtime.answer_nudge(queue)

    class PromptConsumer(Consumer):  # type: ignore[misc]
        def ensure_connected(self, connection: Any) -> Any:
            """Reconnect at a steady pace. Celery would back off to 30 s, and spin on a full Redis."""
            _wait_for_redis(runtime.services)
            return connection.ensure_connection(interval_start=RECONNECT_SECONDS, interval_step=0)

    class Worker(app.Worker):  # type: ignore[misc,name-defined]
        def install_platform_tweaks(self, worker: Any) -> None:
            """Leave the signals to `serve`: on SIGTERM Celery would wait for every leg to finish."""

    app.task(name=CLAIM_TASK)(claim)
    app.steps["worker"].add(_Tick)
    warnings.simplefilter("ignore", SecurityWarning)  # It warns root of pickle, which is not accepted.
    return Worker(
        consumer_cls=PromptConsumer,
        hostname=runtime.services.id,
        pool="threads",
        concurrency=runtime.slots,
        queues=[*runtime.job_queues, *runtime.leg_queues],
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
        redirect_stdouts=False,
        quiet=True,
    )


def _shut_down(runtime: Runtime, heartbeat: Heartbeat, exit_code: int) -> None:
    # Whatever hangs from here on, the leases will run out and nothing is lost.
    threading.Timer(EXIT_WITHIN_SECONDS, os._exit, [exit_code]).start()
    log.info("Stopping", extra={"action": "worker_stopping"})
    try:
        runtime.drain()
        heartbeat.stop()
        runtime.services.workspaces.close()
        with suppress(CouncilError):
            runtime.services.store.fleet.leave(runtime.services.id)
    finally:
        os._exit(exit_code)


def _tidy(services: Services) -> None:
    while True:
        try:
            services.workspaces.tidy()
        except (OSError, CouncilError) as error:
            log.warning("Could not tidy the cache: %s", error, extra={"action": "tidy_failed"})
        time.sleep(TIDY_SECONDS)


def _start_log(services: Services, log_format: LogFormat) -> None:
    log_to_stderr(log_format, services.mask, worker=services.identity.id, pid=os.getpid())
    # Celery logs a traceback for each try at a Redis that is away; the heartbeat says it once.
    logging.getLogger("celery.worker.consumer").setLevel(logging.CRITICAL)
    signals.setup_logging.connect(lambda **_: None, weak=False)
