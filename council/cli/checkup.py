"""What `council doctor` looks at."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from council.cli import output
from council.config.masking import mask_url
from council.config.rosters import Rosters
from council.config.settings import Settings, load_settings
from council.errors import CouncilError
from council.producer.producer import Producer
from council.records.harness import split_harness
from council.repo.locate import find_root
from council.routing.aliases import expand


class Finding(NamedTuple):
    status: Literal["ok", "warning", "problem"]
    check: str
    detail: str


def check_up(cwd: Path) -> Iterator[Finding]:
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
    names = [*settings.members, *(member.model for member in team), *settings.judge, settings.main]
    models = [
        model for name in filter(None, names) for model in expand(split_harness(name)[1], settings.aliases)
    ]
    try:
        yield from _redis(producer)
        yield _workers(producer)
        models += producer.store.fleet.main_chain()
    except CouncilError as error:
        yield Finding("problem", "redis", str(error))
    if configured := list(dict.fromkeys(models)):
        yield from asyncio.run(_models(configured, settings, producer.embedded))
    else:
        yield Finding(
            "warning", "models", "None is configured. Run `council init`, or pass -m and --judge each time."
        )


def _git() -> Finding:
    if not shutil.which("git"):
        return Finding("problem", "git", "It is not on PATH. Install git.")
    return Finding(
        "ok", "git", subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.strip()
    )


def _sandbox(settings: Settings) -> Finding:
    from workers.shell.sandbox import why_no_sandbox

    if why := ('the `sandbox` setting is "off"' if settings.sandbox == "off" else why_no_sandbox()):
        status: Literal["problem", "warning"] = "problem" if settings.sandbox == "required" else "warning"
        return Finding(status, "sandbox", f"Commands on this machine are not sandboxed: {why}.")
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
    if info.get("maxmemory_policy") != "noeviction":
        yield Finding(
            "warning", "redis", "When full it would drop paid work. Set `maxmemory-policy noeviction`."
        )


def _workers(producer: Producer) -> Finding:
    workers = producer.store.fleet.workers()
    if workers:
        return Finding(
            "ok", "workers", f"{len(workers)} running, {sum(worker.slots for worker in workers)} slots"
        )
    if producer.embedded:
        return Finding("ok", "workers", "one starts with each job")
    return Finding("problem", "workers", "None is running. Start `council worker`.")


async def _models(names: list[str], settings: Settings, embedded: bool) -> list[Finding]:
    from workers.models.catalog import Models

    models = Models(settings, os.environ)
    faults = await asyncio.gather(*map(models.check, names))
    await models.close()
    # In a fleet it is the workers that need keys, not this shell.
    status: Literal["problem", "warning"] = "problem" if embedded else "warning"
    return [
        Finding(status, name, fault) if fault else Finding("ok", name, "available")
        for name, fault in zip(names, faults, strict=True)
    ]
