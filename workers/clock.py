"""A clock that stands still while the machine sleeps, so that sleep uses up no time limit."""

import asyncio
import time

_TICK_SECONDS = 0.25
_LONGEST_GAP_SECONDS = 2 * _TICK_SECONDS


class AwakeLoop(asyncio.SelectorEventLoop):
    """An event loop whose timers leave out any time in which it could not run.

    The system's monotonic clock stops for a laptop's sleep, but not for a paused VM or a stopped process.
    """

    def __init__(self) -> None:
        self._last_seen, self._asleep = time.monotonic(), 0.0
        super().__init__()
        self.call_soon(self._tick)

    def time(self) -> float:
        seen = time.monotonic()
        self._asleep += max(0.0, seen - self._last_seen - _LONGEST_GAP_SECONDS)
        self._last_seen = seen
        return seen - self._asleep

    def _tick(self) -> None:
        self.call_later(_TICK_SECONDS, self._tick)


def now() -> float:
    """Seconds on the running loop's clock, which is the one that timeouts use."""
    return asyncio.get_running_loop().time()
