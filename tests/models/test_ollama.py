import pytest

from council.records.failure import Failure
from council.records.roster import ModelFacts
from council.records.transcript import Step
from tests.support.ollama import DEFAULT_CONTEXT, TRAINED_CONTEXT, Ollama
from tests.support.routes import Routes
from workers.errors import AttemptFailed
from workers.models.interface import ToolSpec

pytestmark = pytest.mark.anyio

ASK = [Step(role="user", text="Hello?")]
BASH = ToolSpec("bash", "Run it.", {"type": "object", "properties": {"command": {"type": "string"}}})


@pytest.fixture(autouse=True)
def ollama(environ):
    with Ollama() as ollama:
        environ["OLLAMA_BASE_URL"] = ollama.origin
        yield ollama


@pytest.mark.parametrize(
    ("asked", "served"), [(None, DEFAULT_CONTEXT), (32_768, 32_768), (10**6, TRAINED_CONTEXT)]
)
async def test_the_context_is_what_the_server_gives(ollama, open_model, asked, served):
    model = await open_model("ollama/coder", context=asked)
    await model.reply(ASK)
    assert model.context == ollama.to("/api/chat")[0].body["options"]["num_ctx"] == served


async def test_a_harness_cannot_be_given_more_than_the_default(catalog, ledger):
    model = await catalog().open("ollama/coder", ModelFacts(context=32_768), ledger, by_harness=True)
    assert model.context == DEFAULT_CONTEXT


@pytest.mark.parametrize(("size", "sent"), [(10_000, 1), (100_000, 0)])
async def test_a_prompt_that_cannot_fit_fails_with_its_remedy(ollama, open_model, ledger, size, sent):
    with pytest.raises(
        AttemptFailed, match=r'4,096 .*`context = 32768` under `\[models."ollama/coder"'
    ) as caught:
        await (await open_model("ollama/coder")).reply([Step(role="user", text="x" * size)])
    assert (caught.value.failure, ledger.total.spent) == (Failure.AGENT, 0)
    assert len(ollama.to("/api/chat")) == sent


async def test_calls_and_thinking_go_there_and_back(ollama, open_model, ledger):
    calls = [{"function": {"name": "bash", "arguments": {"command": each}}} for each in ("ls", "pwd")]
    ollama.replies = lambda request: [
        {"thinking": "Hm."},
        {"content": "One\u2028line."},
        *({"tool_calls": [call]} for call in calls),
    ]
    model = await open_model("ollama/coder:max")
    model.caps.usual = 300
    step = await model.reply(ASK, [BASH])
    assert (step.text, len({call.id for call in step.calls})) == ("One\u2028line.", 2)
    assert (ledger.total.output, ledger.total.estimated) == (7, False)

    await model.reply(
        [*ASK, step, *(Step(role="tool", text="ok", calls=(call,)) for call in step.calls)], [BASH]
    )
    first, second = (request.body for request in ollama.to("/api/chat"))
    assert (first["think"], first["options"]["num_predict"], first["shift"]) == ("high", 300, False)
    _, reply, result, _ = second["messages"]
    assert [call["function"] for call in reply["tool_calls"]] == [call["function"] for call in calls]
    assert (reply["thinking"], result["tool_name"]) == ("Hm.", "bash")


async def test_a_model_is_asked_only_for_what_it_can_do(ollama, open_model):
    ollama.abilities = ["completion"]
    model = await open_model("ollama/coder:high")
    assert (await model.reply(ASK, schema={"type": "object"})).text == "Hi."
    assert (model.whole_file, model.effort) == (True, "off")
    assert ollama.to("/api/chat")[0].body["format"] == {"type": "object"}


async def test_a_missing_model_and_a_missing_server_are_named(environ, open_model):
    with pytest.raises(AttemptFailed, match="'typo' not found") as caught:
        await (await open_model("ollama/typo")).reply(ASK)
    assert caught.value.failure == Failure.UNKNOWN_MODEL
    with Routes() as gone:
        environ["OLLAMA_BASE_URL"] = gone.origin
    with pytest.raises(AttemptFailed, match="ollama serve"):
        await open_model("ollama/coder")
