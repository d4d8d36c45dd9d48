import pytest

from council.config.schema import Settings
from council.records.roster import ModelFacts
from tests.support.provider import Provider
from workers.models.catalog import Models


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.mark.anyio
async def test_the_level_is_one_that_the_protocol_can_send(provider):
    keys = {"OPENAI_API_KEY": "unused", "OPENROUTER_API_KEY": "unused"}
    models = Models(Settings(), keys | {"OLLAMA_BASE_URL": provider.url, "OPENROUTER_BASE_URL": provider.url})
    cases = [
        ("openai/gpt-4o:high", None, "off"),
        ("openai/o3:off", None, "low"),
        ("openai/o3:max", None, "high"),
        ("openai/o3", None, None),
        ("ollama/any:max", None, "xhigh"),
        ("ollama/any:xhigh", ("low", "max"), "max"),
        ("ollama/any:medium", ("low", "high"), "low"),
        ("openrouter/openai/o3:xhigh", ("xhigh",), "high"),
    ]
    for name, efforts, expected in cases:
        model = await models.open(name, ModelFacts(efforts=efforts, tools=False), meter=None)
        assert (model.effort, model.whole_file) == (expected, True), name
    await models.close()
