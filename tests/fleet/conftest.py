import pytest

from council import Client


@pytest.fixture
def own_client(own_fleet, repo):
    with Client(own_fleet.redis.url, cwd=repo) as client:
        yield client
