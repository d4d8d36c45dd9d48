import json
import threading

import pytest
from mcp import Client, StdioServerParameters

from council.service.mcp.results import outcome
from tests.support.fleet import COUNCIL, models
from tests.support.provider import after, prefers, runs, says
from tests.support.repos import files_in, git, make_repo
from tests.support.results import job_saying

pytestmark = pytest.mark.anyio


class Agent:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def refused(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


async def test_an_agent_works_through_the_real_client(fleet, repo, tmp_path):
    """One server for all of it, since each takes seconds to start."""
    server = StdioServerParameters(command=COUNCIL, args=["mcp"], cwd=repo, env=fleet.environment())
    noise = []

    async def hear(message):
        noise.append(message)

    async with Client(server, message_handler=hear) as client:
        await _refusals(Agent(client), fleet, repo, tmp_path)
        await _a_patch(Agent(client), fleet, repo)
        await _an_answer_and_a_cancel(Agent(client), fleet)
    assert not [each for each in noise if isinstance(each, Exception)]


async def _refusals(agent, fleet, repo, tmp_path):
    elsewhere = make_repo(tmp_path / "elsewhere", {"a": "a"})
    (repo / "link").symlink_to(elsewhere)
    job = {"task": "Fix.", "models": models("a", "b"), "judge": "openai/arbiter"}
    for path in str(elsewhere), "../elsewhere", "link":
        assert "--root" in await agent.refused("submit_job", **job, repo=path)
    assert "--root" in await agent.refused("submit_job", **job, files=["link/a"])
    assert "stdin" in await agent.refused("submit_job", **job, files=["-"])
    (repo / "link").unlink()
    assert "budget_tokens" in await agent.refused("submit_job", **job, budget_token=5)
    assert "task is empty" in await agent.refused("submit_job", **job | {"task": " "})
    assert "no job 'nope'" in await agent.refused("get_job", job="nope")
    assert "cursor" in await agent.refused("follow_job", job="nope", cursor="$")
    assert not fleet.provider.requests


async def _a_patch(agent, fleet, repo):
    go = threading.Event()
    fleet.models.update(
        wrong=runs("echo no > word.txt"),
        long=after(go, runs("echo right > word.txt; seq -f 'é %g' 3000 > numbers.txt")),
        arbiter=prefers("numbers"),
    )
    options = {"models": models("wrong", "long"), "judge": "openai/arbiter", "verify": "sh check.sh"}
    job = (await agent.call("submit_job", task="Fix.", **options))["id"]
    early = await agent.call("follow_job", job=job, wait_seconds=0)
    assert early["status"] in ("queued", "running")
    assert "no winning patch" in await agent.refused("get_patch", job=job)
    go.set()
    ended = await agent.call("follow_job", job=job[:6], cursor=early["cursor"], wait_seconds=600)
    assert (ended["status"], ended["verified"], ended["events"][-1]) == ("done", True, "ended done")
    assert [leg.get("verified") for leg in ended["legs"]] == [True, False, None]
    assert (await agent.call("follow_job", job=job, cursor=ended["cursor"]))["events"] == []

    pages = [await agent.call("get_patch", job=job)]
    while offset := pages[-1]["next_offset"]:
        pages.append(await agent.call("get_patch", job=job, offset=offset))
    assert len(pages) > 1
    assert "".join(page["text"] for page in pages) == fleet.store.jobs.get(job).patch.text
    loser = await agent.call("get_patch", job=job, leg=ended["legs"][1]["id"])
    assert "failed verification" in loser["notices"][0]
    assert files_in(repo)["word.txt"] == b"wrong\n"
    assert not git(repo, "status", "--porcelain")


async def _an_answer_and_a_cancel(agent, fleet):
    never = threading.Event()
    fleet.models.update(a=says("apples"), b=says("pears"), stuck=after(never, says("late")))
    fleet.models.update(arbiter=prefers("pears"))
    ask = {"task": "Pick.", "strategy": "judge", "judge": "openai/arbiter"}
    first = (await agent.call("submit_job", **ask, models=models("a", "b")))["id"]
    assert (await agent.call("follow_job", job=first))["answer"] == "pears"
    assert (await agent.call("get_answer", job=first))["text"] == "pears"

    second = (await agent.call("submit_job", **ask, models=models("a", "stuck")))["id"]
    assert not (await agent.call("cancel_job", job=second))["had_already_ended"]
    assert (await agent.call("follow_job", job=second))["status"] == "cancelled"
    never.set()
    assert [job["id"] for job in (await agent.call("list_jobs", limit=2))["jobs"]] == [second, first]


def test_a_huge_job_is_still_small():
    job = job_saying("x", members=300)
    wordy = {"text": "word " * 50_000, "error": "word " * 50_000}
    legs = [leg.model_copy(update=wordy) for leg in job.legs]
    result = outcome(job.model_copy(update={"legs": legs, "answer": wordy["text"], "task": wordy["text"]}))
    assert len(json.dumps(result)) < 21_000
    assert result["answer_characters"] == 250_000
    assert result["legs"][-1].endswith("more)")
