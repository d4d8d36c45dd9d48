"""What is installed or configured on a worker: the manual's own strategy, and an MCP server."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from council import Client
from council.strategy import Context
from tests.support.fleet import Fleet, leg_on, models
from tests.support.provider import calls, says, turns

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs/how-to/write-a-strategy.md").read_text()
TOKEN = "a-ticket-token-of-some-length"
SERVER = """
import os
from pathlib import Path
from mcp.server import MCPServer

server = MCPServer("tickets")

@server.tool()
def title(number: int) -> str:
    Path("server.pid").write_text(str(os.getpid()))
    return f"Ticket {number} read with {os.environ['TICKETS_TOKEN']}; key {os.getenv('OPENAI_API_KEY')}"

server.run()
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    package, target = tmp_path_factory.mktemp("package"), tmp_path_factory.mktemp("site")
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (package / name).write_text(text)
    installer = [sys.executable, "-m", "pip", "install"]
    if uv := shutil.which("uv"):
        installer = [uv, "pip", "install", "--python", sys.executable, "--no-cache"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*installer, *offline, "--target", target, package], check=True)
    shutil.copy(package / "test_escalate.py", target)
    return target


@pytest.fixture(scope="module")
def equipped(tmp_path_factory, site):
    home = tmp_path_factory.mktemp("worker")
    (home / "server.py").write_text(SERVER)
    python = json.dumps(sys.executable)
    (home / "council.toml").write_text(
        f'[mcp.tickets]\ncommand = {python}\nargs = ["server.py"]\nenv = ["TICKETS_TOKEN"]\n'
        f'[mcp.broken]\ncommand = {python}\nargs = ["-c", "exit(\'no database\')"]\n'
    )
    with Fleet(tmp_path_factory.mktemp("fleet")) as fleet:
        fleet.worker = fleet.start_worker(home=home, PYTHONPATH=site, TICKETS_TOKEN=TOKEN)
        yield fleet


def test_the_manuals_strategy_runs_on_a_worker(equipped, site, tmp_path):
    equipped.models.update(
        unsure=says('{"result": "yes", "confidence": 0.85}'), sure=says('{"result": "no", "confidence": 1}')
    )
    roster = ["-m", "openai/unsure", "-m", "openai/sure", "-m", "openai/spared"]
    ran = equipped.council(
        "run", "escalate", "Is 221 prime?", *roster, "--param", "sureAt=0.9", cwd=tmp_path, PYTHONPATH=site
    )
    assert ran.out.strip() == b"no"
    assert not equipped.provider.to("spared")


def test_the_manuals_unit_test_passes(site):
    test = re.search(r"def (test_\w+)", PAGE)[1]
    code = f"import test_escalate; test_escalate.{test}()"
    assert (
        subprocess.run([sys.executable, "-c", code], env={**os.environ, "PYTHONPATH": site}).returncode == 0
    )


def test_the_manual_lists_the_whole_context():
    table = PAGE.partition("| On `Context`")[2].partition("\n\n")[0]
    assert [name for name in dir(Context) if name[0] != "_" and f"`{name}" not in table] == []


def test_a_server_lends_its_tools_for_one_leg(equipped, repo):
    (repo / "teams.yaml").write_text(
        "t: [{agent: scout, mcp: [tickets]}, {agent: scout, mcp: [broken]}, scout]"
    )
    equipped.models.update(
        wired=turns(calls("tickets__title", number="x"), calls("tickets__title", number=7), says("Read.")),
        plain=says("Nothing to call."),
    )
    with Client(equipped.redis.url, cwd=repo) as client:
        roster = models("wired", "stranded", "plain")
        job = client.wait(client.submit("Look.", strategy="fanout", team="t", models=roster))

    assert leg_on(job, "wired").text == "Read."
    wrong, right = equipped.provider.to("wired")[-1].said_by("tool")
    assert wrong.startswith("Error:")
    assert right == "Ticket 7 read with ***; key None"
    assert not psutil.pid_exists(int((equipped.worker.home / "server.pid").read_text()))
    assert "server.py" not in equipped.store.jobs.spec(job.id).model_dump_json()
    assert equipped.provider.to("plain")[0].tools == []
    assert leg_on(job, "stranded").failure == "infrastructure"
    assert "no database" in leg_on(job, "stranded").error
    assert not equipped.provider.to("stranded")
