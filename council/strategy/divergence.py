"""What a strategy must keep to when it is run again from its journal."""

from collections.abc import Collection, Iterable

from council.errors import CouncilError
from council.records.leg import LegRequest


class Diverged(CouncilError):
    """A strategy that was run again did not do what it did the first time."""

    def __init__(self, how: str) -> None:
        super().__init__(
            f"The strategy did not repeat itself: {how}. "
            "It must choose from results, `job.random` and `job.remember` alone."
        )


class Asked:
    """The legs that one run of a strategy has asked for."""

    def __init__(self) -> None:
        self._keys: set[str] = set()

    def add(self, key: str, *, changed: bool) -> None:
        """Note a request, or raise. `changed` says that the journal holds this key with other inputs."""
        if key in self._keys:
            raise CouncilError(f"The strategy used the key {key!r} for two legs.")
        self._keys.add(key)
        if changed:
            raise Diverged(f"it asked for {key} with other inputs than the journal holds")

    def check_covers(self, finished: Iterable[LegRequest], stopped: Collection[str]) -> None:
        """Raise `Diverged` if the strategy passed over paid work of an earlier run."""
        for request in finished:
            if request.kind != "command" and request.id not in self._keys and request.id not in stopped:
                raise Diverged(f"it did not ask again for {request.id}, which the journal holds")
