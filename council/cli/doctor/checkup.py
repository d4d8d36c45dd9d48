"""The checks, in the order that they are reported."""

import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from council.cli import output
from council.cli.doctor.agents import check_agents
from council.cli.doctor.finding import Finding, Status
from council.cli.doctor.live import try_models
from council.cli.doctor.models import check_models
from council.config.aliases import expand
from council.config.rosters import Rosters
from council.config.schema import Settings
from council.config.settings import load_settings
from council.embedded.worker import ensure_worker, log_of
from council.errors import CouncilError
from council.masking import mask_url
from council.producer.producer import Producer
from council.records.models import is_metered, split_harness
from council.records.roster import Member
from council.repo.locate import find_root

WORKER_START_SECONDS = 120


def check_up(cwd: Path, *, live: bool = False) -> Iterator[Finding]:
    """Run the doctor's checks. Only `live` spends tokens."""
    yield _git()
    root = find_root(cwd)
    try:
        settings = load_settings(root)
        team = Rosters(root, aliases=settings.aliases).team(settings.team) if settings.team else []
    except CouncilError as error:
        yield Finding("problem", "settings", str(error))
        return
    yield _sandbox(settings)
    producer = output.connect(cwd)
    models, can_run, agents = _configured_models(settings, team), False, []
    try:
        yield from _redis(producer)
        yield (workers := _own_worker(producer, settings) if producer.embedded else _fleet(producer))
        can_run = workers.status == "ok"
        models = list(dict.fromkeys([*models, *producer.store.fleet.main_chain()]))
        yield from (agents := check_agents(producer, team, settings, can_run=can_run))
    except CouncilError as error:
        yield Finding("problem", "redis", str(error))
    if not models:
        advice = "None is configured. Run `council init`, or pass -m and --judge each time."
        yield from [] if agents else [Finding("warning", "models", advice)]
        return
    yield from check_models(models, settings, embedded=producer.embedded)
    if live and can_run:
        yield from try_models(producer, models, settings)
    elif live:
        yield Finding("problem", "live", "No model was tried, since no worker is running.")


def _configured_models(settings: Settings, team: Sequence[Member]) -> list[str]:
    """Every model that council would ask, which leaves out an unmetered member's."""
    pinned = (member.model for member in team if member.metered)
    names = filter(
        None, [*settings.members, *pinned, *settings.tiers.values(), *settings.judge, settings.main]
    )
    models = (
        model
        for name in filter(is_metered, names)
        for model in expand(split_harness(name)[1], settings.aliases)
    )
    return list(dict.fromkeys(models))


def _git() -> Finding:
    if not shutil.which("git"):
        return Finding("problem", "git", "It is not on PATH. Install git.")
    return Finding(
        "ok", "git", subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.strip()
    )


def _sandbox(settings: Settings) -> Finding:
    from workers.shell.sandbox import USES_SEATBELT, why_no_sandbox

    if why := ('the `sandbox` setting is "off"' if settings.sandbox == "off" else why_no_sandbox()):
        status: Status = "problem" if settings.sandbox == "required" else "warning"
        return Finding(status, "sandbox", f"Commands on this machine are not sandboxed: {why}.")
    if USES_SEATBELT:
        caveat = "council's profile has never been run on macOS by its authors"
        advice = 'If commands fail only under council, set `sandbox = "off"`.'
        return Finding("warning", "sandbox", f"sandbox-exec confined a probe, but {caveat}. {advice}")
    return Finding("ok", "sandbox", "bubblewrap works")


def _redis(producer: Producer) -> Iterator[Finding]:
    info = producer.store.fleet.server_info()
    producer.store.fleet.check_writable()
    where = "embedded" if producer.embedded else mask_url(producer.store.connection.url)
    version = str(info.get("redis_version", "0.0"))
    if tuple(map(int, version.split(".")[:2])) < (6, 2):
        yield Finding("problem", "redis", f"{where} is version {version}. Upgrade to 6.2 or newer.")
    else:
        yield Finding("ok", "redis", f"{where}, version {version}")
    if not info.get("aof_enabled"):
        yield Finding("warning", "redis", "A restart would lose paid work. Set `appendonly yes`.")
    elif (syncs := producer.store.fleet.server_setting("appendfsync")) != "always":
        state = f"`appendfsync` is {syncs}" if syncs else "It does not say whether it syncs every write"
        yield Finding(
            "warning", "redis", f"{state}, so a crash may lose its last writes. Set `appendfsync always`."
        )
    if info.get("maxmemory_policy") != "noeviction":
        yield Finding(
            "warning", "redis", "When full it would drop paid work. Set `maxmemory-policy noeviction`."
        )


def _fleet(producer: Producer) -> Finding:
    if not (workers := producer.store.fleet.workers()):
        return Finding("problem", "workers", "None is running. Start `council worker`.")
    return Finding("ok", "workers", f"{len(workers)} running, {sum(each.slots for each in workers)} slots")


def _own_worker(producer: Producer, settings: Settings) -> Finding:
    """Starts the worker that a job from this shell would get, and waits until it is ready."""
    pool, store = producer.pool_for(settings), producer.store
    deadline = time.monotonic() + WORKER_START_SECONDS
    dead: set[str] = set()
    while time.monotonic() < deadline:
        listed = {worker.id for worker in store.fleet.workers(pool)}
        try:
            if ensure_worker(pool, store.connection.url, settings):
                dead |= listed  # One that was killed stays listed for a while.
        except CouncilError as error:
            return Finding("problem", "workers", str(error))
        if listed - dead:
            return Finding("ok", "workers", "one has started for this shell")
        time.sleep(0.1)
    return Finding(
        "problem", "workers", f"It was not ready after {WORKER_START_SECONDS} s. See {log_of(pool)}."
    )
