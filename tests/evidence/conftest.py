import shlex
import sys

import pytest

from tests.support.fleet import models
from tests.support.provider import prefers, runs
from tests.support.repos import commit

# Without other plugins, pytest starts in a third of the time. The one that is turned off collects garbage.
PYTEST = (
    f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -pno:unraisableexception -q"
)


@pytest.fixture
def compete(fleet, client, repo):
    """A job whose members each run one command, before a `judge`, by default one who `likes` a text."""

    def run(members, *, files=None, verify=PYTEST, likes="cheat", judge=None, **options):
        commit(repo, files)
        fleet.models.update(
            {name: runs(command) for name, command in members.items()}, arbiter=judge or prefers(likes)
        )
        seats = {"models": models(*members), "judge": "openai/arbiter"}
        return client.wait(client.submit("Fix it.", verify=verify, **seats, **options))

    return run
