"""Everything that council keeps in Redis. No other package knows a key; `lua/prelude.lua` maps them."""

from council.store.blobs import BlobStore
from council.store.connection import Connection
from council.store.fleet import FleetStore
from council.store.gates import GateStore
from council.store.jobs import JobStore
from council.store.leases import LeaseStore
from council.store.ledger import Ledger
from council.store.legs import LegStore
from council.store.write_log import WriteLog


class Store:
    """The way to each part of what Redis holds. Its calls are thread-safe, and they block."""

    def __init__(self, url: str, worker: str | None = None) -> None:
        """A worker gives its id, and must then call `writes.catch_up` at every heartbeat."""
        self.connection = Connection(url)
        self.writes = WriteLog(self.connection, worker)
        self.blobs = BlobStore(self.connection)
        self.fleet = FleetStore(self.connection)
        self.leases = LeaseStore(self.connection, self.writes)
        self.ledger = Ledger(self.connection, self.writes)
        self.legs = LegStore(self.connection, self.writes)
        self.gates = GateStore(self.connection, self.writes)
        self.jobs = JobStore(self.connection, self.writes, self.legs, self.gates)

    def close(self) -> None:
        self.connection.close()
