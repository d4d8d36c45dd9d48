import os
import shutil

import pytest

from tests.support.redis_server import redis_program


@pytest.fixture
def embedded(council_home, monkeypatch):
    """Redis is on PATH, and whatever the test started leaves when its home is deleted."""
    monkeypatch.setenv("PATH", f"{redis_program().parent}{os.pathsep}{os.environ['PATH']}")
    yield council_home
    shutil.rmtree(council_home, ignore_errors=True)
