"""A worker's own record of its writes, from which it makes good those that Redis loses.

A Redis that restarts from an older file, or a promoted replica, lacks the end of its history. Redis stamps
each write of a worker's and remembers the last stamp, so the worker can tell which of its own are gone.
On a new server, and whenever a worker finds some gone, the fleet takes no new write until every worker
has handed in its lost ones. Those are then done again in their first order, through the same scripts.
"""

import json
import logging
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from council.errors import CouncilError
from council.store.connection import Connection, LeaseLost, StoreUnavailable
from council.store.scripts import Argument

log = logging.getLogger(__name__)

LOG_BYTES = 64 * 1024 * 1024
_ENTRY_OVERHEAD_BYTES = 600
_BATCH = 50


class LoggedWrite(NamedTuple):
    """A call of a Lua script, as it can be made again."""

    script: str
    arguments: Mapping[str, Argument]

    @property
    def size(self) -> int:
        lists = (each if isinstance(each, list | tuple) else [each] for each in self.arguments.values())
        return _ENTRY_OVERHEAD_BYTES + sum(
            len(item) for each in lists for item in each if isinstance(item, str)
        )


class WriteLog:
    """Runs a worker's writing scripts, and remembers them. Without a `worker` it only runs them."""

    def __init__(self, connection: Connection, worker: str | None) -> None:
        self._redis, self._worker = connection, worker
        self._entries: deque[tuple[int, LoggedWrite]] = deque()
        self._size = 0
        self._lock = threading.Lock()
        self.latest = 0
        """The stamp of the last write logged."""

    def script(
        self, name: str, redo: Callable[[Any], LoggedWrite | None] | None = None, /, **arguments: Argument
    ) -> Any:
        """Run a script and log it.

        For one that may decide otherwise a second time, `redo` takes its reply and gives what to log instead.
        """
        if self._worker is None:
            return self._redis.script(name, **arguments)
        stamp, reply = self._redis.script(name, (self._worker, self.latest, ""), **arguments)
        if write := redo(reply) if redo else LoggedWrite(name, arguments):
            self._add(stamp, write)
        return reply

    @property
    def reader(self) -> dict[str, Argument]:
        """The arguments by which a script can tell whether it might miss a lost write of this worker's."""
        return {"worker": self._worker or "", "latest": self.latest}

    def read(self, command: str, key: str, *arguments: int) -> Any:
        """Read one key, or raise `StoreUnavailable` while that could miss a lost write."""
        if self._worker is None:
            return self._redis.call(command, key, *arguments)
        reply = self._redis.script("read", **self.reader, command=command, key=key, arguments=arguments)
        return dict(zip(reply[::2], reply[1::2], strict=True)) if command == "HGETALL" else reply

    def catch_up(self) -> bool:
        """Do this worker's part, if writes were lost. False while the fleet waits for other workers."""
        assert self._worker
        while True:
            state, *kept = self._redis.script("check_in", worker=self._worker, latest=self.latest)
            if state == b"behind":
                self._resend(self._worker, after=kept[0])
            elif state == b"redo":
                self._redo_some()
            else:
                return bool(state == b"ok")

    def _add(self, stamp: int, write: LoggedWrite) -> None:
        with self._lock:
            self._size += write.size
            self._entries.append((stamp, write))
            self.latest = max(self.latest, stamp)
            while self._size > LOG_BYTES and self._entries[0][0] != self.latest:
                self._size -= self._entries.popleft()[1].size

    def _resend(self, worker: str, after: int) -> None:
        with self._lock:
            lost = sorted((entry for entry in self._entries if entry[0] > after), key=lambda entry: entry[0])
        log.warning(
            "Redis lost %d writes of this worker's. Sending them again",
            len(lost),
            extra={"action": "writes_lost"},
        )
        # A reservation that no settlement follows is charged as it stands, if its leg has moved on.
        settled = {write.arguments["id"] for _, write in lost if write.script == "settle"}
        for start in range(0, len(lost), _BATCH):
            batch: list[str | float] = []
            for stamp, (script, arguments) in lost[start : start + _BATCH]:
                flag = {"settled": int(arguments["id"] in settled)} if script == "restore_reservation" else {}
                batch += [stamp, json.dumps([worker, stamp, script, {**arguments, **flag}])]
            self._redis.script("resend", worker=worker, entries=batch)

    def _redo_some(self) -> None:
        """The oldest lost writes, whoever made them. Workers may race here: each write is done once."""
        for entry in self._redis.call("ZRANGE", "council:redo", 0, _BATCH - 1):
            worker, stamp, script, arguments = json.loads(entry)
            try:
                with suppress(LeaseLost):
                    self._redis.script(script, (worker, stamp, entry.decode()), **arguments)
            except StoreUnavailable:
                raise
            except CouncilError as error:  # It has left the queue, and the rest must not wait for it.
                log.warning("Could not redo a lost write: %s", error, extra={"action": "redo_failed"})
