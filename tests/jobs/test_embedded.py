"""Whole jobs with no fleet. A worker takes seconds to start, so each test asks several things of it."""

import os
import shutil
import subprocess
import sys
import threading

import pytest

from tests.support.fleet import KEY, kill_embedded_workers, roster, run_council
from tests.support.provider import Provider, accepts, after, calls, runs, says, turns
from tests.support.redis_server import redis_program
from tests.support.repos import commit, fingerprint, write


@pytest.fixture
def provider():
    with Provider() as provider:
        provider.models["arbiter"] = accepts
        yield provider


@pytest.fixture
def home(tmp_path):
    """Too long for a socket's path. Whatever the test started leaves when it is deleted."""
    home = tmp_path / ("a long hôme " * 10).strip()
    yield home
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture
def council(provider, home, repo):
    base = {
        "PATH": f"{redis_program().parent}{os.pathsep}{os.environ['PATH']}",
        "COUNCIL_HOME": str(home),
        "OPENAI_BASE_URL": provider.url,
        "OPENAI_API_KEY": KEY,
    }
    return lambda *arguments, **more: run_council(*arguments, cwd=repo, env=base | more)


def test_the_worktree_is_tested_with_the_users_virtualenv_and_variables(council, provider, repo, home):
    shadows = {f"{name}/__init__.py": "raise SystemExit('shadowed')" for name in ("workers", "council")}
    commit(repo, {"src/shop.py": "PRICE = 1\n", **shadows})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo / ".venv"], check=True)
    [site] = repo.glob(".venv/lib/*/site-packages")
    write(site, {"__editable__.shop.pth": f"{repo}/src\n", "dependency.py": ""})
    write(repo, {"node_modules/pad/index.js": ""})
    provider.models.update(
        breaks=runs("echo 'PRICE = 2' > src/shop.py; env"), keeps=runs("echo '# Fine.' >> src/shop.py")
    )
    verify = """test "$REGION" = north && python -c 'import dependency, shop; assert shop.PRICE == 1'"""
    verify += " && test -f node_modules/pad/index.js"
    before = fingerprint(repo)
    options = ["--verify", verify, "--env", "REGION", "--json"]
    ran = council("compete", "Tidy.", *roster("breaks", "keeps"), *options, REGION="north")

    assert [leg["verified"] for leg in ran.json["legs"][:2]] == [False, True]
    assert fingerprint(repo) == before
    assert "redis" not in provider.to("breaks")[-1].tool_output.replace(str(redis_program().parent), "")
    written = [path.read_bytes() for path in (home / "state").rglob("*") if path.is_file()]
    assert any(b"REGION=north" in data for data in written), "transcripts are among what is searched"
    assert not any(KEY.encode() in data for data in [*written, ran.out, ran.err.encode()])


@pytest.mark.slow
def test_each_job_keeps_its_shells_key_and_wait_restarts_a_killed_worker(council, provider, home):
    killed = threading.Event()
    provider.models.update(
        slow=turns(calls("bash", command="echo right > word.txt"), after(killed, says("Done."))),
        quick=says("At once."),
    )
    job_id = council("compete", "Fix.", *roster("slow", "slow"), "--detach").out.decode().strip()
    provider.wait_for(lambda: len(provider.requests) == 4)
    kill_embedded_workers(home)
    killed.set()

    assert council("ask", "Pick.", *roster("quick", "quick"), OPENAI_API_KEY="sk-other").out == b"At once.\n"
    waited = council("wait", job_id, "--json", TZ="Asia/Tokyo")
    job = waited.json
    assert "this shell's variables" in waited.err
    assert "+right" in job["answer"]
    assert [len(leg["attempts"]) for leg in job["legs"]] == [1, 1, 1]
    assert sum(request.turn == 0 for request in provider.to("slow")) == 2, "no step is paid for twice"
    assert {(each.model, each.key) for each in provider.requests} == {
        ("slow", KEY),
        ("arbiter", KEY),
        ("quick", "sk-other"),
    }
