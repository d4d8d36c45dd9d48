import pytest

from tests.jobs.conftest import council  # noqa: F401
from tests.support.provider import prefers, runs

ARMS = """\
arms:
  one: {models: [openai/narrow]}
  four:
    models: [openai/narrow, openai/thorough, openai/wrong, openai/idle]
    judge: openai/arbiter
"""
TASK = """\
tasks:
  word:
    task: Fix the word.
    files: {word.txt: wrong}
    verify: grep -qx right word.txt
    hidden:
      check: sh checks/secret.sh
      files: {checks/secret.sh: test -f notes.txt}
"""


@pytest.fixture
def suite(fleet, tmp_path):
    """Of four members, two pass the visible check and one of those the hidden one."""
    fleet.models.update(
        narrow=runs("echo right > word.txt"),
        thorough=runs("echo right > word.txt; echo why > notes.txt"),
        wrong=runs("echo no > word.txt"),
        idle=runs(),
        arbiter=prefers("notes.txt"),
    )
    path = tmp_path / "suite.yaml"
    path.write_text(ARMS + TASK)
    return path
