import pytest

from tests.evidence.conftest import compete  # noqa: F401
from tests.support.fleet import models


@pytest.fixture
def run(fleet, client):
    """A job of scripted members on the repository that wants the right word."""

    def run(members, arbiter, *, strategy="compete", verify="sh check.sh", budget_tokens=None, **params):
        fleet.models.update(members, arbiter=arbiter)
        options = {"models": models(*members), "judge": "openai/arbiter", "budget_tokens": budget_tokens}
        return client.wait(
            client.submit("Fix it.", strategy=strategy, verify=verify, params=params, **options)
        )

    return run
