"""compose.yaml's own commands, run as processes. No Docker engine is involved."""

import json
import os
import re
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import pytest
from ruamel.yaml import YAML

from council import Client
from council.embedded.programs import find_program
from council.errors import CouncilError
from council.store import Store
from tests.support.fleet import COUNCIL, KEY, ask, until
from tests.support.provider import Provider, prefers, says
from tests.support.redis_server import SHARED_CACHE, free_port, redis_program

pytestmark = pytest.mark.slow

COMPOSE = Path(__file__).parents[2] / "compose.yaml"
VARIABLES = {"REDIS_PASSWORD": "0123456789abcdef"}
TOKEN = "a-long-enough-test-token"


def services():
    text = re.sub(
        r"\$\{(\w+)(?::[-?]([^}]*))?\}", lambda found: VARIABLES.get(found[1], found[2]), COMPOSE.read_text()
    )
    return YAML(typ="safe").load(text)["services"]


def served(port, path):
    with suppress(httpx2.ConnectError):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        return httpx2.get(
            f"http://127.0.0.1:{port}{path}", headers=headers, trust_env=False, timeout=60
        ).json()


def test_its_commands_make_a_fleet(tmp_path, repo):
    redis, worker, port = services()["redis"], services()["worker"], str(free_port())
    path = {
        "PATH": os.pathsep.join(
            [str(Path(COUNCIL).parent), str(Path(redis_program()).parent), os.environ["PATH"]]
        )
    }
    url = worker["environment"]["COUNCIL_REDIS_URL"].replace("redis:6379", f"127.0.0.1:{port}")
    health_check = redis["healthcheck"]["test"][1].replace("redis-cli", f"redis-cli -p {port}")

    def is_healthy(env):
        return subprocess.run(health_check, shell=True, env=path | env, capture_output=True).returncode == 0

    def listed():
        with suppress(CouncilError):
            return store.fleet.workers()

    with ExitStack() as running:

        def start(command, env):
            process = running.enter_context(subprocess.Popen(command, cwd=tmp_path, env=path | env))
            running.callback(process.kill)
            return process

        provider, store = running.enter_context(Provider()), Store(url)
        running.callback(store.close)
        provider.models.update(a=says("apples"), b=says("pears"), arbiter=prefers("pears"))
        start([*redis["command"], "--port", port, "--bind", "127.0.0.1"], {})
        until(lambda: is_healthy(redis["environment"]))
        assert not is_healthy({})
        host = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": provider.url}
        env = {
            name: given for name, value in worker["environment"].items() if (given := value or host.get(name))
        }
        workers = [
            start(worker["command"], env | {"COUNCIL_REDIS_URL": url, "COUNCIL_HOME": str(tmp_path / name)})
            for name in ("one", "two")
        ]
        serve, web_port = services()["serve"], free_port()
        assert serve["environment"] == {"COUNCIL_REDIS_URL": env["COUNCIL_REDIS_URL"], "COUNCIL_TOKEN": None}
        service = start(
            [*serve["command"], "--host", "127.0.0.1", "--port", str(web_port)],
            {"COUNCIL_REDIS_URL": url, "COUNCIL_HOME": str(tmp_path / "serve"), "COUNCIL_TOKEN": TOKEN},
        )
        until(lambda: len(listed() or ()) == 2)
        assert len(until(lambda: served(web_port, "/api/workers"))) == 2
        with Client(url, cwd=repo) as client:
            assert client.wait(ask(client, "a", "b"), timeout=60).answer == "pears"
        server = store.fleet.server_info()
        assert (server["aof_enabled"], server["maxmemory_policy"]) == (1, "noeviction")
        assert store.fleet.server_setting("appendfsync") == "always"
        for process in (*workers, service):
            process.terminate()
        assert [process.wait(30) for process in (*workers, service)] == [0, 0, 0]


@pytest.mark.downloads
def test_docker_compose_reads_it_the_same_way():
    program = find_program(["docker-compose"], "docker-compose", print, cache=SHARED_CACHE)
    command = [program, "--file", COMPOSE, "--env-file", os.devnull, "config", "--format", "json"]
    read = json.loads(subprocess.run(command, env=VARIABLES, capture_output=True, check=True).stdout)[
        "services"
    ]

    for name, service in services().items():
        assert read[name]["command"] == service["command"]
    assert {port["host_ip"] for service in read.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }
    assert subprocess.run(command, env={}, capture_output=True).returncode != 0
