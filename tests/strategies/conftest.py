import pytest

from tests.support.fleet import models


@pytest.fixture
def run(fleet, client):
    """Runs a strategy to its end, each member on a scripted model named by its keyword."""

    def run(strategy, params=None, options=None, **scripts):
        fleet.models.update(scripts)
        options = {"models": models(*scripts), "params": params} | (options or {})
        return client.wait(client.submit("The task.", strategy=strategy, **options), timeout=60)

    return run
