import pytest

from tests.support.fleet import models
from tests.support.reviews import upholds


@pytest.fixture
def review(fleet, client):
    """Runs a review to its end, each member on a scripted model named by its keyword."""

    def review(options=None, arbiter=None, **scripts):
        fleet.models.update(scripts, arbiter=arbiter or upholds("twice"))
        options = {"models": models(*scripts), "judge": "openai/arbiter"} | (options or {})
        return client.wait(client.review(**options), timeout=60)

    return review
