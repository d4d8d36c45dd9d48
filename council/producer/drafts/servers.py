"""Refusing a job whose members name an MCP server that their workers could not reach."""

import os
from importlib.util import find_spec

from council.config.schema import NO_SDK, Settings, servers_of
from council.errors import CouncilError
from council.producer.producer import Producer
from council.records.job import FLEET, JobSpec
from council.records.models import ModelName


def check_servers(producer: Producer, spec: JobSpec, settings: Settings) -> None:
    members = [member for member in (*spec.members, *spec.others) if member.mcp]
    workers = producer.store.fleet.workers(FLEET) if members and not producer.embedded else []
    used: set[str] = set()
    for member in members:
        if producer.embedded:
            used.update(servers_of(member, settings.mcp, "your"))
        for worker in workers:
            # A leg goes to any worker that has its provider.
            if ModelName.parse(member.model or "").provider in worker.providers:
                used.update(servers_of(member, worker.mcp, f"worker {worker.id}'s"))
    if used and producer.embedded:
        if find_spec("mcp") is None:
            raise CouncilError(NO_SDK)
        for name in used:
            settings.mcp[name].secrets(name, os.environ)
    if used:
        producer.notify(
            f"Members may call these MCP servers, outside the sandbox: {', '.join(sorted(used))}."
        )
