"""Calls and reasoning as open-weight servers deliver them, and answers that only look like those."""

import json

import pytest

from council.records.transcript import Step
from tests.support.protocols import ASK, asking, send
from tests.support.provider import says

pytestmark = pytest.mark.anyio

ARGUMENTS = {"path": "12", "limit": 3}
JSON = json.dumps(ARGUMENTS)
CALL = json.dumps({"name": "read", "arguments": ARGUMENTS})
HERMES = f"<tool_call>\n{CALL}\n</tool_call>"
QWEN = "<function=read>\n<parameter=path>\n12\n</parameter>\n<parameter=limit>\n3\n</parameter>\n</function>"
WRITTEN = {
    "hermes": HERMES,
    "hermes, unclosed": f"<tool_call>{CALL}",
    "qwen": f"<tool_call>\n{QWEN}\n</tool_call>",
    "qwen, unopened": f"{QWEN}\n</tool_call>",
    "glm": "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>12</arg_value>\n"
    "<arg_key>limit</arg_key><arg_value>3</arg_value>\n</tool_call>",
    "minimax": '<minimax:tool_call><invoke name="read"><parameter name="path">12</parameter>'
    '<parameter name="limit">3</parameter></invoke></minimax:tool_call>',
    "mistral": f"[TOOL_CALLS][{CALL}]",
    "mistral, named": f"[TOOL_CALLS]read[ARGS]{JSON}",
    "llama": f'<|python_tag|>{{"name": "read", "parameters": {JSON}}}',
    "llama, tagged": f"<function=read>{JSON}</function>",
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>"
    f"{JSON}<|tool_call_end|><|tool_calls_section_end|>",
    "deepseek": f"<|tool▁calls▁begin|><|tool▁call▁begin|>function<|tool▁sep|>read\n```json\n{JSON}\n```"
    "<|tool▁call▁end|>".replace("|", "\uff5c"),
    "gpt-oss": f"<|channel|>commentary to=functions.read <|constrain|>json<|message|>{JSON}<|call|>",
}
WHOLE_REPLIES = {
    "bare": CALL,
    "fenced": f"```json\n{CALL}\n```",
    "as on the wire": json.dumps({"type": "function", "function": {"name": "read", "arguments": JSON}}),
    "python": '[read(path="12", limit=3)]',
    "after reasoning": f"<think>Read it.</think>\n{HERMES}",
}


async def step_for(provider, text, **reply):
    return (await send(provider, says(text, **reply))).step


def calls_of(step):
    return [(call.name, json.loads(call.arguments)) for call in step.calls]


@pytest.mark.parametrize("form", WRITTEN)
async def test_calls_written_as_text_become_calls(provider, form):
    step = await step_for(provider, f"Let me look.\n{WRITTEN[form]}\n")
    assert (step.text, calls_of(step)) == ("Let me look.", [("read", ARGUMENTS)])


@pytest.mark.parametrize("form", WHOLE_REPLIES)
async def test_a_reply_that_is_only_a_call_becomes_one(provider, form):
    step = await step_for(provider, WHOLE_REPLIES[form])
    assert (step.text, calls_of(step)) == ("", [("read", ARGUMENTS)])


@pytest.mark.parametrize("text", [f"Looking[TOOL_CALLS]read[ARGS]{JSON}", f"{HERMES}\nLooking"])
async def test_words_may_touch_a_call_or_follow_it(provider, text):
    step = await step_for(provider, text)
    assert (step.text, calls_of(step)) == ("Looking", [("read", ARGUMENTS)])


async def test_written_calls_go_back_as_real_ones(provider):
    step = await step_for(provider, f"<think>Twice.</think>{HERMES}\n{HERMES}")
    results = [Step(role="tool", text="out", calls=(call,)) for call in step.calls]
    await send(provider, says("Done."), request=asking([*ASK, step, *results]))
    request = provider.requests[1]
    assert (request.broken_rule, request.tool_output) == (None, "out\nout")
    assert "<tool_call>" not in request.text


async def test_a_written_call_with_broken_arguments_is_still_no_answer(provider):
    step = await step_for(
        provider, '<tool_call>{"name": "bash", "arguments": {"command": "echo "a""}}</tool_call>'
    )
    assert [(call.name, call.arguments) for call in step.calls] == [("bash", '{"command": "echo "a""}')]


@pytest.mark.parametrize(
    "text",
    [
        f"Hermes writes <tool_call>{CALL}</tool_call>",
        f"<tool_call>{CALL}</tool_call> is how Hermes writes it.",
        f"It sent this:\n{HERMES}\nSo turn on the parser.",
        f"A call looks like this:\n{HERMES}",
        f"It sent:\n```\n{HERMES}\n```",
        f"```\n{HERMES}\n```\nThat is the format.",
        f"Send this:\n```json\n{CALL}\n```",
        f"{CALL}\nThat is the body to send.",
        HERMES.replace("read", "deploy"),
        json.dumps({"name": "read", "description": "Reads.", "parameters": {}}),
        json.dumps({"name": "read", "version": "1.0"}),
        "[TOOL_CALLS] is Mistral's marker.",
        "Remove everything from <think> up to and including </think> before you parse it.",
        "Wrap it as <think>reasoning</think> and then answer.",
        'Use text.split("</think>")[-1].',
        "<think> and </think> wrap the reasoning.",
        "<think> opens the reasoning.",
        "Use SQLite.<|end|>",
        f"Hermes puts it in `<tool_call>` tags:\n{HERMES}",
        "Cut at the first </think> tag.",
        "The reasoning ends with </think>",
        "Magistral writes [THINK] and [/THINK].",
        "The format is:\n<think>\nreasoning\n</think>\nanswer",
        "```\nA?\n</think>\nB\n```",
    ],
)
async def test_an_answer_about_calls_or_tags_keeps_its_words(provider, text):
    step = await step_for(provider, text)
    assert (step.text, step.calls) == (text, ())


async def test_nothing_is_a_call_when_no_tool_was_offered(provider):
    assert (await send(provider, says(HERMES), request=asking(tools=()))).step.text == HERMES


@pytest.mark.parametrize(
    "text",
    [
        "Maybe Oracle. No.</think>Use SQLite.",
        "maybe oracle</think>\nUse SQLite.",
        "Maybe Oracle. </think> Use SQLite.",
        "Is `</think>` a tag? No.\n</think>\n\nUse SQLite.",
        "[THINK]Maybe Oracle.[/THINK]Use SQLite.",
        "<think> maybe Oracle </think> Use SQLite.",
        "Maybe Oracle.[/THINK]Use SQLite.",
        "◁think▷Maybe Oracle.◁/think▷Use SQLite.",
        "<seed:think>Oracle?</seed:think>\n<thought>No.</thought>Use SQLite.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Use SQLite.",
    ],
)
async def test_reasoning_in_any_brackets_is_not_the_answer(provider, text):
    assert (await step_for(provider, text, deltas=[{"content": each} for each in text])).text == "Use SQLite."


def piece(name, arguments, id=None, index=0):
    return {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}


LS, PWD = '{"command": "ls"}', '{"command": "pwd"}'
PIECES = {
    "as documented": [
        piece("bash", "", "a"),
        piece("bash", "", "b", 1),
        piece(None, LS),
        piece(None, PWD, None, 1),
    ],
    "one index": [piece("bash", LS, "a"), piece("bash", "", "b"), piece(None, PWD[:5]), piece(None, PWD[5:])],
    "one index and id": [piece("bash", LS, "a"), piece("bash", PWD, "a")],
    "no index or id": [piece("bash", LS, None, None), piece("bash", PWD, None, None)],
    "interleaved": [piece("bash", LS[:5], "a"), piece("bash", PWD, "b"), piece(None, LS[5:], "a")],
    "name repeated": [*(piece("bash", each, "a") for each in ("", *LS, "")), piece("bash", PWD, "b", 1)],
    "name in pieces": [piece("ba", "", "a"), piece("sh", LS), piece("bash", PWD, "b", 1)],
    "an id a chunk": [piece("bash", LS[:5], "a"), piece("bash", LS[5:], "b"), piece("bash", PWD, "c")],
    "sent again": [piece("bash", LS, "a"), piece("bash", LS, "a"), piece("bash", PWD, "b", 1)],
    "placeholder": [piece("bash", "{}", "a"), piece(None, LS), piece("bash", PWD, "b", 1)],
}


@pytest.mark.parametrize(
    ("kind", "shape"), [*(("chat", shape) for shape in PIECES), ("openrouter", "one index")]
)
async def test_streamed_calls_are_put_together(provider, kind, shape):
    step = (await send(provider, says("", deltas=PIECES[shape]), kind)).step
    assert [(call.name, call.arguments) for call in step.calls] == [("bash", LS), ("bash", PWD)]


async def test_a_signature_on_a_streamed_call_goes_back(provider):
    delta = piece("bash", LS, "a")
    delta["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "c2lnbmVk"}}
    step = await step_for(provider, "", deltas=[delta])
    await send(provider, says("Done."), request=asking([*ASK, step, Step(role="tool", calls=step.calls)]))
    assert "c2lnbmVk" in json.dumps(provider.requests[1].body)
