"""Puts off a request to stop until a few steps that belong together are done."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@contextmanager
def signals_deferred(when_finished: Callable[[], None]) -> Iterator[None]:
    """Deliver a stop signal after the block, and after `when_finished` if the block succeeded.

    Only the main thread can catch signals, so in any other this does nothing.
    """
    received: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS if in_main}
    handlers = {number: each for number, each in handlers.items() if each not in (None, signal.SIG_IGN)}
    for number in handlers:
        signal.signal(number, lambda number, _: received.append(number))
    try:
        yield
        if received:
            with suppress(OSError):  # The terminal may be gone.
                when_finished()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
