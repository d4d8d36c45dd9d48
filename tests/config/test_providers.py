import sys

import pytest

from council.config.providers import (
    available_providers,
    connection,
    connection_variables,
    key_variables,
    secret_values,
)
from council.config.schema import Endpoint, Settings
from council.config.settings import load_settings
from council.errors import CouncilError
from council.masking import mask_secrets, mask_url
from council.records.models import ModelName
from council.routing.apis import check_model

SETTINGS = Settings(endpoints={"lab": Endpoint(base_url="http://lab.example/v1/", api_key_env="LAB_KEY")})


@pytest.mark.parametrize(
    ("provider", "environ", "expected"),
    [
        ("anthropic", {"ANTHROPIC_API_KEY": " k\r\n"}, ("anthropic", None, "k")),
        ("openai", {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": " "}, ("openai", None, "k")),
        ("openai", {"OPENAI_BASE_URL": "http://h/v1/"}, ("chat", "http://h/v1", None)),
        ("google", {"GEMINI_API_KEY": "k", "GOOGLE_API_KEY": ""}, ("google", None, "k")),
        ("openrouter", {"OPENROUTER_API_KEY": "k"}, ("openrouter", None, "k")),
        ("lab", {"LAB_KEY": "k", "OPENAI_API_KEY": "other"}, ("chat", "http://lab.example/v1", "k")),
        *(
            (
                "azure",
                {"AZURE_OPENAI_ENDPOINT": f"https://openai{path}"},
                ("azure", "https://openai/openai/v1", None),
            )
            for path in (
                "",
                "/openai/",
                "/openai/v1/",
                "/openai/deployments/d/chat/completions?api-version=1",
            )
        ),
        ("local", {}, ("local", None, None)),
        ("ollama", {}, ("ollama", "http://localhost:11434/v1", None)),
        ("ollama", {"OLLAMA_HOST": "box"}, ("ollama", "http://box:11434/v1", None)),
        ("ollama", {"OLLAMA_HOST": ":99"}, ("ollama", "http://localhost:99/v1", None)),
        ("ollama", {"OLLAMA_HOST": "[::1]:99"}, ("ollama", "http://[::1]:99/v1", None)),
        ("ollama", {"OLLAMA_BASE_URL": "https://box/v1/"}, ("ollama", "https://box/v1", None)),
    ],
)
def test_connections(provider, environ, expected):
    found = connection(provider, SETTINGS, environ)
    assert (found.kind, found.base_url, found.key and found.key.get_secret_value()) == expected


@pytest.mark.parametrize(
    ("provider", "environ", "words"),
    [
        ("anthropic", {"ANTHROPIC_API_KEY": " "}, "ANTHROPIC_API_KEY"),
        ("google", {}, "GEMINI_API_KEY"),
        ("azure", {"AZURE_OPENAI_API_KEY": "hunter2"}, "AZURE_OPENAI_ENDPOINT"),
        ("bedrock", {}, "AWS_REGION"),
        ("bedrock", {"AWS_DEFAULT_REGION": "hunter2/x"}, "AWS_DEFAULT_REGION"),
        ("vertex", {}, "GOOGLE_CLOUD_PROJECT"),
        ("lab", {"OPENAI_API_KEY": "hunter2"}, "LAB_KEY"),
        ("antropic", {}, "Did you mean 'anthropic'"),
        ("openai", {"OPENAI_BASE_URL": "me:hunter2@host"}, "OPENAI_BASE_URL"),
        ("openai", {"OPENAI_API_KEY": "hunter2\nmore"}, "OPENAI_API_KEY"),
        ("ollama", {"OLLAMA_HOST": "box:port"}, "OLLAMA_HOST"),
    ],
)
def test_what_is_missing_is_named(provider, environ, words):
    with pytest.raises(CouncilError, match=words) as caught:
        connection(provider, SETTINGS, environ)
    assert "hunter2" not in str(caught.value)


def test_available_providers_and_their_variables():
    environ = {"GEMINI_API_KEY": "k", "LAB_KEY": "k"}
    assert available_providers(SETTINGS, environ) == ["google", "ollama", "local", "lab"]
    assert {"LAB_KEY", "COUNCIL_REDIS_URL", "OPENAI_API_KEY"} <= key_variables(SETTINGS)
    assert "OPENAI_BASE_URL" in connection_variables(SETTINGS, environ) - key_variables(SETTINGS)


@pytest.mark.parametrize(
    ("url", "masked"),
    [
        ("rediss://me:p@ss/w#rd@host:1/0", "rediss://me:***@host:1/0"),
        ("https://token@host/x", "https://***@host/x"),
        ("unix:///run/redis.sock?db=0&password=pw", "unix:///run/redis.sock?db=0&password=***"),
        ("http://host:8080/@scope/name", "http://host:8080/@scope/name"),
        ("redis://host:6379/0", "redis://host:6379/0"),
    ],
)
def test_url_credentials_are_masked(url, masked):
    assert mask_url(url) == masked


def test_secrets_are_masked_but_placeholder_keys_are_not():
    environ = {
        "LAB_KEY": " abcdefgh\n",
        "OPENAI_API_KEY": "abcdefgh-longer",
        "OLLAMA_API_KEY": "ollama",
        "COUNCIL_REDIS_URL": "redis://:open-sesame@host",
    }
    text = "ollama refused abcdefgh-longer, abcdefgh and open-sesame"
    assert mask_secrets(text, secret_values(SETTINGS, environ)) == "ollama refused ***, *** and ***"


def test_a_clouds_variables_count_only_once_it_is_set_up():
    environ = {"AWS_PROFILE": "work"}
    assert "AWS_PROFILE" not in connection_variables(SETTINGS, environ)
    environ["AWS_REGION"] = "us-east-1"
    assert {"AWS_PROFILE", "AWS_SESSION_TOKEN"} <= connection_variables(SETTINGS, environ)


@pytest.mark.parametrize(("provider", "package"), [("bedrock", "boto3"), ("azure", "azure.identity")])
def test_a_missing_extra_is_named(monkeypatch, provider, package):
    monkeypatch.setitem(sys.modules, package, None)
    environ = {"AWS_REGION": "us-east-1", "AZURE_OPENAI_ENDPOINT": "https://shop.example"}
    with pytest.raises(CouncilError, match=rf"uv tool install '.\[{provider}\]'"):
        connection(provider, SETTINGS, environ)


def test_tests_may_have_a_clouds_variables_unless_its_models_are_used():
    flags = {"env": ["AWS_SECRET_ACCESS_KEY"], "members": ["openai/m"]}
    settings = load_settings(flags=flags)
    assert (
        mask_secrets("it is hunter22", secret_values(settings, {"AWS_SECRET_ACCESS_KEY": "hunter22"}))
        == "it is ***"
    )
    with pytest.raises(CouncilError, match="AWS_SECRET_ACCESS_KEY is one of council's own secrets"):
        load_settings(flags=flags | {"judge": "bedrock/us.amazon.nova-pro-v1:0"})
    with pytest.raises(CouncilError, match="--env AWS_SECRET_ACCESS_KEY"):
        check_model(ModelName.parse("bedrock/named-by-a-team"), settings)


@pytest.mark.parametrize(
    ("model", "facts", "words"),
    [
        ("openrouter/noslash", {}, "openrouter/MAKER/NAME"),
        ("anthropic/claude-sonnet-5-5", {"api": "chat"}, "`api` is for"),
        ("ollama/m", {"api": "responses"}, "`api` is for"),
        ("vertex/gemini-3.8-flash", {"cache": "1h"}, "`cache` is for"),
    ],
)
def test_what_no_worker_could_use_is_refused(model, facts, words):
    with pytest.raises(CouncilError, match=words):
        check_model(ModelName.parse(model), Settings(models={model: facts}))
