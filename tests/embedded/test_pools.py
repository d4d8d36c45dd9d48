import pytest

from council.config.schema import Endpoint, Settings
from council.embedded.pools import pool_name, same_keys

SHELL = {"PATH": "/bin", "OPENAI_API_KEY": "one", "PWD": "/a", "SHLVL": "1", "DATABASE": "a"}


def pool(settings=None, env_names=(), **changes):
    return pool_name(settings or Settings(), SHELL | changes, env_names)


def test_noise_and_what_travels_with_a_job_share_a_pool():
    assert pool(PWD="/b", SHLVL="2", DATABASE="b", ANTHROPIC_API_KEY="") == pool()
    assert pool(Settings(budget_tokens=5000)) == pool()


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "HF_TOKEN"])
def test_other_keys_or_hosts_are_told_apart(name):
    assert not same_keys(pool(**{name: "two"}), pool())


def test_an_endpoint_and_its_key_count_as_keys():
    settings = Settings(endpoints={"lab": Endpoint(base_url="http://localhost:1/v1", api_key_env="LAB_KEY")})
    assert not same_keys(pool(settings), pool())
    assert not same_keys(pool(settings, LAB_KEY="a"), pool(settings, LAB_KEY="b"))


@pytest.mark.parametrize(
    "change",
    [
        {"PATH": "/opt/bin"},
        {"VIRTUAL_ENV": "/a/.venv"},
        {"https_proxy": "http://localhost:1"},
        {"HF_HOME": "/models"},
        {"env_names": ["DATABASE"]},
        {"settings": Settings(sandbox="off")},
        {"settings": Settings(silence_seconds=5)},
    ],
)
def test_another_environment_gets_another_worker_on_the_same_keys(change):
    assert pool(**change) != pool()
    assert same_keys(pool(**change), pool())


def test_the_name_depends_on_a_salt_kept_at_home(tmp_path, monkeypatch):
    here = pool()
    monkeypatch.setenv("COUNCIL_HOME", str(tmp_path))
    assert not same_keys(pool(), here)
