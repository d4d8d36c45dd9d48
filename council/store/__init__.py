"""Everything that council keeps in Redis. No other package knows a key; `lua/prelude.lua` maps them."""

from council.store.blobs import BlobStore
from council.store.connection import Connection
from council.store.fleet import FleetStore
from council.store.gates import GateStore
from council.store.jobs import JobStore
from council.store.leases import LeaseStore
from council.store.ledger import Ledger
from council.store.legs import LegStore


class Store:
    """Thread-safe and blocking."""

    def __init__(self, url: str) -> None:
        self.connection = Connection(url)
        self.blobs = BlobStore(self.connection)
        self.fleet = FleetStore(self.connection)
        self.leases = LeaseStore(self.connection)
        self.ledger = Ledger(self.connection)
        self.legs = LegStore(self.connection)
        self.gates = GateStore(self.connection)
        self.jobs = JobStore(self.connection, self.legs, self.gates)

    def close(self) -> None:
        self.connection.close()
