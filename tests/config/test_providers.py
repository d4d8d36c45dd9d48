import pytest

from council.config.masking import mask_secrets, mask_url
from council.config.providers import available_providers, connection, connection_variables, key_variables
from council.config.settings import Endpoint, Settings
from council.errors import CouncilError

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
    assert mask_secrets(text, SETTINGS, environ) == "ollama refused ***, *** and ***"
