import json
import time
from dataclasses import asdict

import pytest

from council.records.failure import Failure
from council.records.roster import READ_TOOLS, TOOLS, Member, Skill
from council.records.transcript import ToolCall
from tests.support.members import (
    Crash,
    Folder,
    MemoryTranscript,
    ScriptedModel,
    assignment,
    call,
    calls,
    result_of,
    says,
)
from workers.agent import prompts
from workers.agent.loop import run_agent
from workers.agent.tool import Tool
from workers.errors import AttemptFailed
from workers.models.interface import ToolSpec

pytestmark = pytest.mark.anyio

LS = calls(call("ls"))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "tree")


def needs_yes(text):
    return None if text == "yes" else "Say yes."


async def failure_of(work, model, transcript, workspace=None):
    with pytest.raises(AttemptFailed) as raised:
        await run_agent(work, model, transcript, workspace)
    return raised.value.failure


@pytest.mark.parametrize("crash_at", range(14))
async def test_a_crash_at_any_step_changes_nothing_and_repeats_at_most_one_request(tmp_path, crash_at):
    script = [
        calls(call("write", path="a", content="1"), call("read", path="a")),
        calls(call("write", path="never", content="1"), cut_off=True),
        calls(call("bash", command="touch b")),
        says("no"),
        says("yes"),
    ]
    work = assignment(check=needs_yes, deadline=time.monotonic())  # so that there is a wrap-up step too
    smooth = MemoryTranscript()
    await run_agent(work, ScriptedModel(*script), smooth, Folder(tmp_path / "smooth"))

    model, transcript, folder = (
        ScriptedModel(*script),
        MemoryTranscript(crash_at=crash_at),
        Folder(tmp_path / "t"),
    )
    with pytest.raises(Crash):
        await run_agent(work, model, transcript, folder)
    assert await run_agent(work, model, transcript, folder) == "yes"
    assert transcript.steps == smooth.steps
    assert transcript.patches == ["a", "a b"]
    assert len(model.requests) == len(script) + (smooth.steps[crash_at].role == "assistant")


async def test_a_stored_final_reply_costs_no_request():
    transcript, model = MemoryTranscript(), ScriptedModel(says("Pears."))
    assert [await run_agent(assignment(), model, transcript, None) for _ in range(2)] == ["Pears."] * 2
    assert len(model.requests) == 1


async def test_a_continued_leg_closes_old_calls_and_counts_its_own_steps(folder):
    model = ScriptedModel(calls(call("write", path="a", content="")), says("Done."))
    earlier = MemoryTranscript(crash_at=3)
    with pytest.raises(Crash):
        await run_agent(assignment(), model, earlier, folder)
    (folder.path / "a").unlink()
    assert await run_agent(assignment("More.", inherited=3, max_steps=1), model, earlier, folder) == "Done."
    assert [step.role for step in earlier.steps[3:]] == ["tool", "user", "assistant"]
    assert earlier.steps[4].text == "More."
    assert not (folder.path / "a").exists()


@pytest.mark.parametrize(
    ("script", "failure"),
    [
        ([says(" \n")] * 3, Failure.AGENT),
        ([says("no"), says("no")], Failure.CONTRACT),
        ([says("yes", cut_off=True)] * 3, Failure.AGENT),
        ([LS] * 4, Failure.BUDGET),
    ],
)
async def test_a_failure_is_named_and_resuming_buys_no_further_turn(folder, script, failure):
    work, model, transcript = (
        assignment(check=needs_yes, max_steps=4),
        ScriptedModel(*script),
        MemoryTranscript(),
    )
    assert [await failure_of(work, model, transcript, folder) for _ in range(2)] == [failure] * 2
    assert len(model.requests) == len(script)


@pytest.mark.parametrize(
    ("resources", "max_steps", "seconds", "nearly_spent"),
    [
        (["steps"], 6, 1800, False),
        (["time"], 40, 5, False),
        (["time", "tokens", "steps"], 6, 5, True),
        ([], 40, 1800, False),
    ],
)
async def test_near_a_cap_the_member_is_told_once_of_each(
    folder, resources, max_steps, seconds, nearly_spent
):
    transcript, model = MemoryTranscript(), ScriptedModel(*[LS] * 5, says("Done."), nearly_spent=nearly_spent)
    await run_agent(
        assignment(max_steps=max_steps, deadline=time.monotonic() + seconds), model, transcript, folder
    )
    warnings = [step.text for step in transcript.steps if step.purpose == "wrap-up"]
    assert warnings == [prompts.wrap_up(resource) for resource in resources]


async def test_empty_and_cut_off_replies_are_fatal_only_in_a_row(folder):
    unusable = [says(""), says("Half", cut_off=True)]
    model = ScriptedModel(*unusable, LS, *unusable, says("Done."))
    assert await run_agent(assignment(), model, MemoryTranscript(), folder) == "Done."
    assert [request[-1].text for request in model.requests[1:3]] == [prompts.EMPTY, prompts.IN_PIECES]


async def test_a_pause_comes_after_the_tools_have_run(folder):
    model = ScriptedModel(LS, calls(call("bash", command="touch a")))
    transcript = MemoryTranscript()
    assert await run_agent(assignment(pause_after=2, max_steps=2), model, transcript, folder) == ""
    assert transcript.patches == ["a"]


async def test_without_a_workspace_only_extra_tools_are_offered():
    async def shout(arguments):
        return arguments["text"].upper() + "\0\udc80"

    tool = Tool(ToolSpec("shout", "Shout.", {"type": "object"}), shout)
    model = ScriptedModel(calls(call("shout", text="hi")), says("Done.\ud800"))
    work = assignment(extra_tools=[tool], schema={"type": "object"})
    assert await run_agent(work, model, MemoryTranscript(), None) == "Done.\ufffd"
    assert model.tools == [tool.spec]
    assert model.requests[1][0].text == "You are careful."
    assert model.requests[1][-1].text == "HI\ufffd\ufffd"
    assert model.options == {"schema": {"type": "object"}, "seed": 8, "more_than": None}


async def test_a_member_cannot_call_a_tool_it_lacks(folder):
    told = await result_of(call("bash", command="touch a"), folder, tools=READ_TOOLS)
    assert told == "Error: There is no tool 'bash'. Yours: read, ls, find, grep."
    assert not list(folder.path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ('{"path": ', "not valid JSON"),
        ('{"path": "\\ud800"}', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "JSON object"),
        ("", "path: Field required"),
        ('{"file": "a"}', "The arguments are: path, offset, limit"),
        ('{"path": "a", "offset": "top"}', "offset"),
    ],
    ids=lambda value: value[:20],
)
async def test_wrong_arguments_go_back_with_advice(folder, arguments, advice):
    assert advice in await result_of(ToolCall(id="1", name="read", arguments=arguments), folder)


async def test_skills_are_listed_and_loaded_on_demand():
    skill = Skill(
        name="sql", description="Writing queries", files={"SKILL.md": "Use joins.", "more.md": "Index."}
    )
    model = ScriptedModel(
        calls(call("skill", name="sql"), call("skill", name="sql", file="more.md")), says("Done.")
    )
    await run_agent(assignment(skills=(skill,)), model, MemoryTranscript(), None)
    system, *_, main, more = (step.text for step in model.requests[1])
    assert "sql: Writing queries" in system
    assert "joins" not in system
    assert main.startswith("Use joins.")
    assert "more.md" in main
    assert more == "Index."


async def test_the_first_request_is_under_1500_tokens(folder):
    model = ScriptedModel(says("Done."))
    member = Member(agent="operator", prompt="word" * 200)
    await run_agent(assignment("", member=member), model, MemoryTranscript(), folder)
    tools = [{"type": "function", "function": asdict(tool)} for tool in model.tools]
    assert {tool.name for tool in model.tools} == set(TOOLS)
    assert len(json.dumps([[step.text for step in model.requests[0]], tools])) / 3 < 1500
