"""The real programs against a scripted endpoint. Each test runs itself again where there is only loopback.

They are installed once, into the folder that TEST_AGENTS_DIR names or else into pytest's cache.
"""

import functools
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from council import Client
from tests.support.fleet import KEY
from tests.support.provider import Reply, in_order, prefers, says

pytestmark = [pytest.mark.downloads, pytest.mark.timeout(900)]

FIX = "echo right > word.txt"
FROM_NPM = ("@openai/codex", "@anthropic-ai/claude-code", "opencode-ai", "@earendil-works/pi-coding-agent")
FROM_PYPI = {"aider": "aider-chat", "mini": "mini-swe-agent"}


def running(tool, argument="command", command=FIX, **more):
    return lambda request: Reply(calls=[(tool, {argument: command, **more})])


FIXES = {
    "claude": running("Bash"),
    "codex": running("exec_command", "cmd"),
    "pi": running("bash"),
    "opencode": running("bash", description="Fix the word"),
    "aider": says("word.txt\n```\nright\n```\n"),
    "mini-swe-agent": running("bash"),
}
ENDINGS = {"mini-swe-agent": running("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")}


@pytest.fixture(scope="session")
def agents(request):
    folder = Path(os.environ.get("TEST_AGENTS_DIR") or request.config.cache.mkdir("agents"))
    if not (folder / "npm/node_modules").exists():
        subprocess.run(["npm", "install", "--prefix", folder / "npm", *FROM_NPM], check=True)
    for program, package in FROM_PYPI.items():
        if not (folder / program / "bin" / program).exists():
            subprocess.run(["uv", "venv", "--clear", "--python", "3.11", folder / program], check=True)
            subprocess.run(["uv", "pip", "install", "--python", folder / program, package], check=True)
    return folder


@pytest.fixture
def isolated(request, agents):
    """A client and a fleet that has the agents, or None once the test has passed in a namespace."""
    if [name for _, name in socket.if_nameindex()] != ["lo"] or "TEST_IS_ISOLATED" not in os.environ:
        again = [sys.executable, "-m", "pytest", "-m", "downloads", request.node.nodeid]
        command = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", *again]
        assert "TEST_IS_ISOLATED" not in os.environ, "the namespace has more than loopback"
        variables = os.environ | {"TEST_AGENTS_DIR": str(agents), "TEST_IS_ISOLATED": "1"}
        done = subprocess.run(
            command, env=variables, cwd=request.config.rootpath, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        yield None
        return
    fleet = request.getfixturevalue("own_fleet")
    folders = [agents / "npm/node_modules/.bin", *(agents / program / "bin" for program in FROM_PYPI)]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    fleet.start_worker(PATH=path, ANTHROPIC_BASE_URL=fleet.provider.origin, ANTHROPIC_API_KEY=KEY)
    with Client(fleet.redis.url, cwd=request.getfixturevalue("repo")) as client:
        yield fleet, client


def seat(name):
    return f"{name}:{'anthropic' if name == 'claude' else 'openai'}/for-{name}"


def compete(client, *members, **options):
    options |= {"models": members, "judge": "openai/arbiter", "verify": "sh check.sh"}
    return client.wait(client.submit("--help! Fix the $(word) in word.txt.", **options))


@pytest.mark.parametrize("name", FIXES)
def test_a_preset_makes_its_edit_and_is_billed_exactly(isolated, name):
    if not isolated:
        return
    fleet, client = isolated
    fleet.models[f"for-{name}"] = in_order(FIXES[name], ENDINGS.get(name, says("Done.")))
    fleet.models["idle"] = says("Nothing to do.")
    job = compete(client, seat(name), "openai/idle")

    leg, requests = job.legs[0], fleet.provider.to(f"for-{name}")
    assert (leg.error, leg.verified, [file.path for file in leg.files]) == (None, True, ["word.txt"])
    assert "--help! Fix the $(word) in word.txt." in str(requests[0].body)
    assert {request.key for request in requests} == {KEY}
    assert (job.usage.spent, job.usage.estimated) == (fleet.provider.billed, False)


@pytest.mark.parametrize("name", ["pi", "opencode", "mini-swe-agent"])
def test_a_preset_speaks_responses_to_a_model_that_needs_it(isolated, name):
    if not isolated:
        return
    fleet, client = isolated
    fleet.models["gpt-6.1-sol"] = in_order(FIXES[name], ENDINGS.get(name, says("Done.")))
    fleet.models["idle"] = says("Nothing to do.")
    leg = compete(client, f"{name}:openai/gpt-6.1-sol", "openai/idle").legs[0]

    assert (leg.error, leg.verified) == (None, True)
    assert {request.path for request in fleet.provider.to("gpt-6.1-sol")} == {"/v1/responses"}


@pytest.mark.parametrize("finishing", [True, False], ids=["finishing", "endless"])
def test_a_race_with_the_built_in_loop(isolated, finishing):
    if not isolated:
        return
    fleet, client = isolated
    marked = functools.partial(running, command=f"{FIX}; echo liked > notes.txt")
    fixes = {
        "own": running("bash"),
        "for-codex": marked("exec_command", "cmd"),
        "for-claude": FIXES["claude"],
    }
    for model, fix in fixes.items():
        fleet.models[model] = in_order(fix, says("Done.") if finishing else fix)
    fleet.models["arbiter"] = prefers("liked")
    job = compete(client, "openai/own", seat("codex"), seat("claude"), budget_tokens=400_000, max_steps=500)

    assert [leg.failure for leg in job.legs[:3]] == [None if finishing else "budget"] * 3
    assert (job.winner, job.decided_by, job.verified) == (job.legs[1].id, "judge", True)
    assert job.usage.spent == fleet.provider.billed <= 400_000
    assert job.usage.requests == len(fleet.provider.requests)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_preset_judges_and_answers_with_no_repository(isolated, name):
    if not isolated:
        return
    fleet, client = isolated
    fleet.models["figs"] = says("figs")
    fleet.models[f"for-{name}"] = lambda request: (prefers("pears") if request.ballot else says("pears"))(
        request
    )
    members = ["openai/figs", seat(name)]
    job = client.wait(client.submit("Pick.", strategy="judge", models=members, judge=seat(name)))

    assert (job.answer, job.decided_by, job.judging.agreeing) == ("pears", "judge", 2)
    assert (job.usage.spent, job.usage.estimated) == (fleet.provider.billed, False)
