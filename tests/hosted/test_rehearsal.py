"""The hosted suite itself, run against the scripted provider so that it cannot rot unseen."""

import itertools
import os
import subprocess
import sys

import pytest

from tests.support.fleet import KEY
from tests.support.provider import Provider, Reply, prefers

pytestmark = pytest.mark.slow

_REPLIES = itertools.count()


def obliging(request):
    if request.key != KEY:
        return Reply(f"{request.key} is not a key.", status=401)
    if request.ballot:
        return prefers("Crumbs")(request)
    if "lighthouse" in request.text:
        return Reply("Once", breaks="pings")
    if "number.txt" in request.text and not request.turn:
        return Reply(calls=[("read", {"path": "number.txt"})])
    return Reply(request.tool_output or f"Crumbs, says reply {next(_REPLIES)}.")


def test_the_hosted_suite_passes_on_one_provider_and_skips_the_rest(request, tmp_path):
    with Provider() as provider:
        provider.models["gpt-6-luna"] = obliging
        variables = {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": KEY, "HOME": str(tmp_path)}
        done = subprocess.run(
            [
                sys.executable,
                "-m",
                "pytest",
                "-q",
                "-m",
                "hosted",
                f"--basetemp={tmp_path}/t",
                "tests/hosted",
            ],
            cwd=request.config.rootpath,
            env={"PATH": os.environ["PATH"], **variables},
            capture_output=True,
            text=True,
        )
    assert "5 passed, 15 skipped" in done.stdout, done.stdout
