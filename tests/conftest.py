import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from council import Client
from tests.support.fleet import Fleet
from tests.support.repos import make_repo

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell starts background jobs with SIGINT ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(100_000)


def pytest_collection_finish():
    """Modules and tests live to the end, and every full collection would walk them."""
    gc.freeze()


@pytest.fixture(autouse=True)
def council_home(tmp_path_factory, monkeypatch):
    """No test sees the developer's settings, keys, endpoints or Redis."""
    for name in list(os.environ):
        if name.startswith(
            ("COUNCIL_", "OLLAMA_", "AWS_", "AZURE_", "GOOGLE_", "ANTHROPIC_", "CLOUD_ML_")
        ) or name.endswith(("_API_KEY", "_BASE_URL", "_AUTH_TOKEN")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("COUNCIL_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def shared_fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("fleet"), forks=True) as fleet:
        fleet.start_worker(slots=32)
        yield fleet


@pytest.fixture
def fleet(shared_fleet):
    """A warm fleet of one worker, for tests that harm neither it nor its Redis."""
    shared_fleet.models.clear()
    shared_fleet.provider.requests.clear()
    shared_fleet.provider.caches = False
    shared_fleet.store.fleet.set_main(None)
    yield shared_fleet
    with Client(shared_fleet.redis.url) as client:
        for job in shared_fleet.store.jobs.summaries(shared_fleet.store.jobs.latest(50)):
            if client.cancel(job.id):
                client.wait(job.id, timeout=30)


@pytest.fixture
def own_fleet(tmp_path):
    """A Redis and a provider with no worker yet, to do with as the test likes."""
    with Fleet(tmp_path / "fleet", forks=True) as fleet:
        yield fleet


@pytest.fixture
def repo(tmp_path):
    """A repository whose check fails until `word.txt` says "right"."""
    return make_repo(tmp_path / "repo", {"word.txt": "wrong\n", "check.sh": "grep -qx right word.txt\n"})


@pytest.fixture
def client(fleet, repo):
    with Client(fleet.redis.url, cwd=repo) as client:
        yield client
