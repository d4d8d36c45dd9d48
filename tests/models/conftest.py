from dataclasses import dataclass, field

import pytest
from tenacity import wait_none

from council.config.schema import Settings
from council.records.failure import Failure
from council.records.roster import ModelFacts
from council.records.usage import Usage
from tests.support.provider import Provider
from workers.errors import AttemptFailed
from workers.models.catalog import Models
from workers.models.failures import retries
from workers.models.interface import OUTPUT_FLOOR, Reservation


@dataclass
class Ledger:
    """A meter that writes down what it is told."""

    budget: int = 10**9
    reserved: list = field(default_factory=list)
    settled: list = field(default_factory=list)
    pauses: list = field(default_factory=list)
    delays: list = field(default_factory=list)
    has_main: bool = False
    has_paid_work: bool = False

    @property
    def total(self):
        return sum((usage for _, usage in self.settled), Usage())

    async def reserve(self, size, output_cap, floor=OUTPUT_FLOOR):
        room = self.budget - self.total.spent - size.bound
        if room < min(floor, output_cap):
            raise AttemptFailed(Failure.BUDGET, "no room")
        self.reserved.append(Reservation(str(len(self.reserved)), size.bound, min(output_cap, room)))
        return self.reserved[-1]

    async def settle(self, reservation, usage):
        self.settled.append((reservation, usage))

    async def slow_down(self, seconds):
        self.pauses.append(seconds)

    async def affords(self, size, output, turn):
        return self.budget - self.total.spent >= max(size.bound, size.likely) + output

    async def show_delay(self, why):
        self.delays.append(why)

    async def can_hand_over(self):
        return self.has_main


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def ledger(monkeypatch):
    monkeypatch.setattr(retries, "BACKOFF", wait_none())
    ledger = Ledger()
    yield ledger
    settled = [reservation.id for reservation, _ in ledger.settled]
    assert sorted(settled) == sorted(r.id for r in ledger.reserved), "each is settled exactly once"


@pytest.fixture
def environ(provider):
    """Every provider points at the scripted server."""
    return {
        "OPENAI_BASE_URL": provider.url,
        "OPENAI_API_KEY": "sk-openai-secret",
        "ANTHROPIC_BASE_URL": provider.origin,
        "ANTHROPIC_API_KEY": "sk-anthropic-secret",
        "GOOGLE_GEMINI_BASE_URL": provider.origin,
        "GOOGLE_API_KEY": "google-secret",
        "OPENROUTER_BASE_URL": provider.url,
        "OPENROUTER_API_KEY": "sk-openrouter-secret",
        "OLLAMA_BASE_URL": provider.url,
    }


@pytest.fixture
async def catalog(environ):
    opened = []

    def build(**settings):
        opened.append(Models(Settings(**{"patience_seconds": 4} | settings), environ))
        return opened[-1]

    yield build
    for models in opened:
        await models.close()


@pytest.fixture
def open_model(catalog, ledger):
    return lambda model="openai/m", **facts: catalog().open(model, ModelFacts(**facts), ledger)
