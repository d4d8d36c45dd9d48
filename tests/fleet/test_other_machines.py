"""Workers that share nothing with the user, played by namespaces."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.fleet import compete, leg_on, until
from tests.support.provider import prefers, runs
from workers.shell.dependencies.virtualenvs import is_virtualenv
from workers.shell.sandbox import why_no_sandbox

RELAY = [sys.executable, str(Path(__file__).with_name("relay.py"))]

pytestmark = pytest.mark.skipif(
    bool(why_no_sandbox()) and os.environ.get("CI") != "true", reason="needs a working bubblewrap"
)


@pytest.fixture
def distant_worker(own_fleet, repo):
    """It has a network of its own, a disk of 8 MB, and an empty folder where the user's repository is."""
    ports = [own_fleet.redis.port, urlsplit(own_fleet.provider.url).port]
    home = own_fleet.folder / "distant"
    with tempfile.TemporaryDirectory() as sockets:  # pytest's folders are too long for a socket's path.
        inside = shlex.join([*RELAY, *(f"{port}={sockets}/{port}" for port in ports)])
        namespaces = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--tmpfs", repo]
        namespaces += ["--size", str(8 * 2**20), "--tmpfs", home]
        with subprocess.Popen([*RELAY, *(f"{sockets}/{port}={port}" for port in ports)]) as outside:
            try:
                until(lambda: len(list(Path(sockets).iterdir())) == 2)
                prefix = [*namespaces, "sh", "-c", f'{inside} & exec "$@"', "sh"]
                # A virtualenv on PATH would be lent to each command, and is too large for that disk.
                folders = [each for each in os.get_exec_path() if not is_virtualenv(Path(each).parent)]
                path = os.pathsep.join(folders)
                # Unsandboxed, so that a member sees just what the worker sees.
                yield own_fleet.start_worker(home=home, prefix=prefix, COUNCIL_SANDBOX="off", PATH=path)
            finally:
                outside.kill()


def test_a_distant_worker_returns_a_patch_that_applies_and_reports_a_full_disk(
    own_fleet, own_client, repo, distant_worker
):
    own_fleet.models.update(
        fixer=runs(f"echo right > word.txt; ls -A {repo} | wc -l; readlink /proc/self/ns/net"),
        other=runs("echo right > word.txt; touch extra.txt"),
        arbiter=prefers("extra.txt"),
    )
    job = own_client.wait(compete(own_client, "fixer", "other", verify="sh check.sh"), timeout=60)
    files_seen, network = own_fleet.provider.to("fixer")[-1].tool_output.split()[:2]
    assert files_seen == "0"
    assert network.startswith("net:")
    assert network != str(Path("/proc/self/ns/net").readlink())
    subprocess.run(["git", "apply"], cwd=repo, input=job.answer.encode(), check=True)
    assert (job.verified, (repo / "word.txt").read_text()) == (True, "right\n")

    (repo / "large.bin").write_bytes(os.urandom(10 * 2**20))
    job = own_client.wait(compete(own_client, "fixer", "other"), timeout=60)
    assert (job.status, job.usage.requests) == ("failed", 0)
    assert leg_on(job, "fixer").failure == "infrastructure"
    assert "disk is full" in job.reason
