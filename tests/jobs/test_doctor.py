import os
import re
import shutil

import pytest

from council.cli.doctor.agents import check_agents
from council.config.settings import load_settings
from council.producer.producer import Producer
from tests.support.fleet import KEY, ask, run_council
from tests.support.ollama import Ollama
from tests.support.provider import Provider, Reply, fails, prefers, says
from tests.support.redis_server import redis_program
from tests.support.repos import write


def reads_and_answers(request):
    if request.tools and not request.turn:
        return Reply(calls=[("read", {"path": "number.txt"})])
    return Reply(re.search(r"\b\d{6}\b", request.tool_output or request.text)[0])


def findings(ran):
    return {each["check"]: f"{each['status']}: {each['detail']}" for each in ran.json}


def test_live_tries_each_model_on_its_own_and_leaves_no_mark(council, fleet, client, repo):
    fleet.models.update(a=says("apples"), b=says("pears"), arbiter=prefers("pears"))
    last = client.wait(ask(client, "a", "b")).id
    stats = client.stats()
    fleet.models.update(dict.fromkeys(("gpt-6.1-sol", "plain", "spare"), reads_and_answers))
    fleet.models.update(lazy=says("42"), locked=fails(401))
    fleet.store.fleet.set_main("openai/spare")
    settings = """
        members = ["openai/gpt-6.1-sol", "openai/plain", "openai/lazy", "openai/locked"]
        models."openai/plain".tools = false
    """
    write(repo, {"council.toml": settings})
    fleet.provider.requests.clear()

    found = findings(council("doctor", "--live", "--json", expect=1))
    assert re.match(r"ok: called a tool .* tokens, \$0\.00", found["openai/gpt-6.1-sol (live)"])
    assert found["openai/plain (live)"].startswith("ok: was shown a file")
    assert re.match("problem: .*`tools = false`", found["openai/lazy (live)"])
    assert re.match("problem: .*HTTP 401", found["openai/locked (live)"])
    assert found["cost"].startswith(f"ok: {fleet.provider.billed:,} tokens")
    assert re.match("warning: `appendfsync` is everysec", found["redis"])
    assert len(fleet.provider.to("spare")) == 2, "the main model is tried, and stands in for nobody"
    assert (council("show", "--json").json["id"], client.stats()) == (last, stats)


@pytest.fixture
def embedded(tmp_path, repo):
    """Whatever the command started leaves when its home is deleted."""
    home = tmp_path / "home"
    base = {"PATH": f"{redis_program().parent}{os.pathsep}{os.environ['PATH']}", "COUNCIL_HOME": str(home)}
    yield lambda *words, expect=0, **more: run_council(*words, cwd=repo, env=base | more, expect=expect)
    shutil.rmtree(home, ignore_errors=True)


@pytest.mark.slow
def test_plain_doctor_starts_a_worker_and_shows_ollamas_context(embedded, repo):
    write(repo, {"council.toml": 'members = ["ollama/coder", "openrouter/noslash"]'})
    with Ollama() as ollama, Provider() as router:
        variables = {
            "OLLAMA_HOST": ollama.origin,
            "OPENROUTER_API_KEY": KEY,
            "OPENROUTER_BASE_URL": router.url,
        }
        found = findings(embedded("doctor", "--json", expect=1, **variables))
        assert len(embedded("workers", "--json", **variables).json) == 1
        refusal = embedded("run", "fanout", "Hello?", expect=1, **variables).err
    assert found["workers"].startswith("ok")
    assert found["redis"].startswith("ok")
    assert re.match(r"warning: .*4,096 tokens.*Raise `context`", found["ollama/coder"])
    assert all("openrouter/MAKER/NAME" in text for text in (found["openrouter/noslash"], refusal))
    assert ollama.to("/api/chat") == router.requests == []


def test_plain_doctor_reports_a_worker_that_cannot_start(embedded, tmp_path):
    broken = "import os, sys\nif 'workers' in sys.orig_argv: print('No room.', flush=True); os._exit(1)\n"
    write(tmp_path, {"site/sitecustomize.py": broken})
    found = findings(embedded("doctor", "--json", expect=1, PYTHONPATH=str(tmp_path / "site")))
    assert re.match(r"(?s)problem: The worker stopped with an error.*No room", found["workers"])


def test_an_agent_on_a_login_needs_its_program_and_files_but_no_key(council, repo, council_home, monkeypatch):
    tables = (f'[harnesses.{name}]\ncommand = ["true"]\nlogin = ["{name}"]\n' for name in ("here", "gone"))
    write(council_home, {"council.toml": "".join(tables), "user/here": ""})
    write(repo, {"council.toml": 'members = ["here+login:anthropic/a"]\njudge = "gone+login:openai/b"'})
    monkeypatch.setenv("HOME", str(council_home / "user"))
    on_fleet = findings(council("doctor", "--json", expect=1))
    assert on_fleet["gone+login:openai/b"].startswith("problem: No running worker has the harness")
    assert not {"models", "anthropic/a", "openai/b"} & on_fleet.keys()

    monkeypatch.delenv("COUNCIL_REDIS_URL")
    here, gone = check_agents(Producer(cwd=repo, notify=print), [], load_settings(repo), can_run=True)
    assert (here.status, gone.status) == ("ok", "problem")
    assert "~/gone, is not there" in gone.detail
