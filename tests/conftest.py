import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def council_home(tmp_path_factory, monkeypatch):
    """No test sees the developer's settings, keys, endpoints or Redis."""
    for name in list(os.environ):
        if name.startswith(("COUNCIL_", "OLLAMA_")) or name.endswith(
            ("_API_KEY", "_BASE_URL", "_AUTH_TOKEN")
        ):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("COUNCIL_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
