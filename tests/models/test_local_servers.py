import asyncio
import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request

import psutil
import pytest

from council.records.failure import Failure
from workers.errors import AttemptFailed
from workers.models.local.servers import LocalServers

pytestmark = pytest.mark.anyio

# Answers /props as llama-server does, and adds what the tests want to know of its process.
STAND_IN = """
import json, os, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

def option(name):
    return sys.argv[sys.argv.index(name) + 1]

if "broken" in open(option("--model")).read():
    sys.exit("unknown model architecture")

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != "Bearer " + os.environ["LLAMA_API_KEY"]:
            return self.send_error(401)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({
            "default_generation_settings": {"n_ctx": 2048},
            "total_slots": 2,
            "chat_template_caps": {"supports_tools": True, "supports_tool_calls": True},
            "pid": os.getpid(), "argv": sys.argv, "environ": list(os.environ),
        }).encode())

HTTPServer((option("--host"), int(option("--port"))), Handler).serve_forever()
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    (tmp_path / "llama-server").write_text(f"#!{sys.executable}\n{STAND_IN}")
    (tmp_path / "llama-server").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "tiny.gguf").write_text("GGUF")
    return tmp_path / "tiny.gguf"


@pytest.fixture
async def servers():
    servers = LocalServers()
    yield servers
    await servers.close()


def ask(url, key, path="", body=None):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    request = urllib.request.Request(url + path, body and json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def wait_until_gone(pid):
    try:
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)
    except psutil.NoSuchProcess:
        pass


async def test_legs_share_one_server_which_sees_no_keys_and_ends_on_close(servers, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-llama")
    cancelled = asyncio.create_task(servers.serve(str(model)))
    await asyncio.sleep(0)
    cancelled.cancel()
    [server] = set(await asyncio.gather(*(servers.serve(str(model)) for _ in range(3))))
    seen = ask(server.url, server.key)
    assert (server.context, server.calls_tools, server.small) == (2048, True, False)
    async with server.slots:
        assert not server.slots.locked()
        async with server.slots:
            assert server.slots.locked()
    assert "LLAMA_ARG_FLASH_ATTN" not in seen["environ"], "the user's own build keeps its defaults"
    assert "OPENAI_API_KEY" not in seen["environ"]
    assert server.key not in f"{seen['argv']} {server}"
    await servers.close()
    assert not psutil.pid_exists(seen["pid"])


async def test_a_dead_server_is_started_again(servers, model):
    first = await servers.serve(str(model))
    pid = ask(first.url, first.key)["pid"]
    os.kill(pid, 9)
    wait_until_gone(pid)
    second = await servers.serve(str(model))
    assert ask(second.url, second.key)["pid"] != pid


async def test_failures_are_sorted_and_not_remembered(servers, model):
    with pytest.raises(AttemptFailed) as missing:
        await servers.serve(f"{model}.missing")
    assert missing.value.failure == Failure.UNKNOWN_MODEL
    model.write_text("GGUF broken")
    with pytest.raises(AttemptFailed, match="unknown model architecture") as broken:
        await servers.serve(str(model))
    assert broken.value.failure == Failure.PROVIDER
    model.write_text("GGUF")
    assert (await servers.serve(str(model))).url.endswith("/v1")


def test_the_server_goes_when_its_worker_is_killed(model):
    code = (
        "import asyncio, sys; from workers.models.local.servers import LocalServers;"
        "servers = LocalServers(); server = asyncio.run(servers.serve(sys.argv[1]));"
        "print(server.url, server.key, flush=True); input()"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code, model], stdin=pipe, stdout=pipe, text=True) as worker:
        url, key = worker.stdout.readline().split()
        pid = ask(url, key)["pid"]
        worker.kill()
    wait_until_gone(pid)
    with pytest.raises(urllib.error.URLError):
        ask(url, key)


@pytest.mark.downloads
@pytest.mark.timeout(900)
async def test_a_real_model_is_fetched_converted_and_makes_sense(servers):
    server = await servers.serve("HuggingFaceTB/SmolLM2-135M-Instruct")
    question = {"role": "user", "content": "What is the capital of France?"}
    request = {"messages": [question], "temperature": 0, "max_tokens": 12}
    reply = ask(server.url, server.key, "/chat/completions", request)
    assert "Paris" in reply["choices"][0]["message"]["content"]
    assert (server.context, server.calls_tools, server.small) == (8192, False, True)
    with pytest.raises(urllib.error.HTTPError, match="401"):
        ask(server.url, "another key", "/chat/completions", request)
