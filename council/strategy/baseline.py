"""The verify command's runs on the tree that members start from. They go on while members work."""

import asyncio
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from council.records.result import Leg
from council.runner_output import excerpt

BASE = "base/verify"

_FAILURE_CHARS = 3000


@dataclass
class Baseline:
    """The tries on one tree, once they have begun. `key` is the first one's."""

    key: str = ""
    tries: asyncio.Task[tuple[Leg, ...]] | None = None

    def begin(self, key: str, trying: Coroutine[Any, Any, tuple[Leg, ...]]) -> asyncio.Task[tuple[Leg, ...]]:
        self.key, self.tries = key, asyncio.create_task(trying)
        # A job may end without ever asking how they went.
        self.tries.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self.tries

    @property
    def pending(self) -> str | None:
        """The key, for as long as they are under way."""
        return self.key if self.tries and not self.tries.done() else None

    @property
    def finished(self) -> tuple[Leg, ...]:
        return self.tries.result() if self.tries and self.tries.done() else ()


def failure_on_base(command: str | None, tries: Sequence[Leg]) -> str:
    """What members and judges are told. Empty unless the command has been tried, and failed every time."""
    results = [each.result for each in tries if each.result]
    if not command or not results or any(each.passed for each in results):
        return ""
    return f"$ {command}\n{excerpt(results[-1].output, _FAILURE_CHARS).strip()}\n[It {results[-1].summary}.]"
