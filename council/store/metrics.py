"""The fleet in figures. The scripts count as they go, so reading them touches no job."""

from collections import defaultdict
from dataclasses import dataclass

from council.store.connection import Connection

Counts = dict[tuple[str, ...], float]
"""By the values of a counter's labels."""


@dataclass(frozen=True)
class Backlog:
    """The work that waits in one queue."""

    depth: int = 0
    oldest_seconds: float = 0


@dataclass(frozen=True)
class Figures:
    """The fleet's counters and queues at one moment."""

    counters: defaultdict[str, Counts]
    queues: dict[str, Backlog]
    """By name, such as `jobs` or `legs.openai`, over all pools."""


def read_figures(connection: Connection) -> Figures:
    fields, stored_queues = connection.script("metrics")
    figures = Figures(defaultdict(dict), {})
    for field, value in zip(fields[::2], fields[1::2], strict=True):
        name, *labels = field.decode().split("\n")
        figures.counters[name][tuple(labels)] = float(value)
    for queue, depth, waited_ms in stored_queues:
        name = queue.decode().split(".", 3)[-1]
        others = figures.queues.get(name, Backlog())
        figures.queues[name] = Backlog(others.depth + depth, max(others.oldest_seconds, waited_ms / 1000))
    return figures
