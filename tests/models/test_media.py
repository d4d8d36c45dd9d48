"""Images and PDFs on each protocol, and what is reserved for them."""

import pytest

from council.records.roster import ModelFacts
from council.records.transcript import Step
from tests.support.blobs import MemoryBlobs
from tests.support.files import attached, image, pdf, times_sent
from tests.support.ollama import Ollama
from tests.support.provider import fails, says
from workers.agent.attachments import Attached
from workers.errors import AttemptFailed

pytestmark = pytest.mark.anyio

PNG, PDF = image(), pdf("One", "Two", "Three")


@pytest.fixture
def ask(catalog, ledger):
    async def ask(model, *files, **facts):
        blobs = MemoryBlobs()
        media = Attached.load(attached(blobs, *(("file", each) for each in files)), blobs).media
        opened = await catalog().open(model, ModelFacts(**facts), ledger, media=media)
        steps = [Step(role="user", text="What is this?", media=tuple(media))]
        return opened, [*steps, await opened.reply(steps)]

    return ask


@pytest.mark.parametrize(
    ("model", "facts"),
    [
        ("openai/m", {}),
        ("openai/gpt-5", {"api": "responses"}),
        ("anthropic/claude-sonnet-5-5", {}),
        ("google/gemini-3.8-flash", {}),
        ("openrouter/maker/m", {}),
    ],
)
async def test_each_protocol_carries_them_fenced_in_one_message(provider, ask, model, facts):
    provider.models[model.partition("/")[2]] = says("Red.")
    await ask(model, PNG, PDF, **facts)
    [request] = provider.requests
    [message] = request.said_by("user")
    assert times_sent(PNG, request) == times_sent(PDF, request) == 1
    assert message.startswith('<attached-file name="file">')
    assert message.endswith("</attached-file>\n\nWhat is this?")


@pytest.mark.parametrize(
    ("name", "file", "documented"),
    [
        ("claude-sonnet-5-5", image(size=(2576, 1400)), 4784),
        ("claude-sonnet-5-5", PDF, 3 * 4784),
        ("gpt-5.4-nano", image(size=(3000, 3000)), 94 * 94 * 2.46),
        ("gpt-4o-mini", image(size=(768, 2048)), 2833 + 8 * 5667),
        ("any-deployment", PDF, 3 * (2833 + 4 * 5667)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_the_documented_cost_is_reserved_until_it_is_counted(
    provider, ask, ledger, name, file, documented
):
    provider.models[name] = says("Red.")
    model, steps = await ask(f"openai/{name}", file)
    await model.reply([*steps, Step(role="user", text="Sure?")])
    first, second = ledger.reserved
    assert first.input >= documented
    assert second.input < steps[-1].input_tokens + 500
    assert times_sent(file, provider.requests[1]) == 1


async def test_a_server_that_takes_no_image_costs_nothing_and_the_setting_is_named(provider, ask, ledger):
    provider.models["m"] = fails(400, "m is not a multimodal model")
    with pytest.raises(AttemptFailed, match="set `vision = false`"):
        await ask("openai/m", PNG)
    assert ledger.total.spent == 0


async def test_ollama_is_sent_images_only_if_it_says_that_the_model_sees(environ, ask):
    large = PNG + bytes(100_000)  # More than its context, if taken for text.
    with Ollama() as ollama:
        environ["OLLAMA_BASE_URL"] = ollama.origin
        with pytest.raises(AttemptFailed, match="Nothing was sent"):
            await ask("ollama/coder", large, vision=True)
        ollama.abilities.append("vision")
        await ask("ollama/coder", large, vision=True)
    [request] = ollama.to("/api/chat")
    assert len(request.body["messages"][0]["images"]) == times_sent(large, request) == 1
