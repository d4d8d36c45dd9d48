import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.config.aliases import expand
from council.config.settings import load_settings
from council.errors import CouncilError
from council.records.models import THINKING_LEVELS
from council.routing.chains import pick
from council.routing.policy import Policy
from tests.support.repos import commit, write
from workers.models.efforts import nearest

PRIVATE = '[models."openai/a"]\nretention = "zero-retention"\n'


def test_aliases_nest_and_pass_on_their_effort():
    aliases = {"one": ["openai/a:low"], "all": ["one", "ollama/b:7b", "one"]}
    assert expand("all", aliases) == ("openai/a:low", "ollama/b:7b")
    assert expand("all:max", aliases) == ("openai/a:max", "ollama/b:7b:max")
    doubling = {f"n{depth}": [f"n{depth + 1}"] * 30 for depth in range(15)} | {"n15": ["openai/a"]}
    assert expand("n0", doubling) == ("openai/a",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[aliases]\nx = "openai/a"\na = "b"\nb = ["x", "a"]', r"toml:3: .*a -> b -> a"),
        ('judge = "fats"\n[aliases]\nfast = "openai/a"', r"toml:1: .*Did you mean 'fast'"),
        ('[aliases]\n"openai/a" = "openai/b"', r"toml:2: .*should be named"),
        ('[models."openai/a"]\nretention = "none"', r"toml:2: .*zero-retention"),
        ('[models."openai/a"]\nefforts = ["hard"]', r"efforts should be some of off"),
    ],
)
def test_a_mistake_is_placed(council_home, text, message):
    write(council_home, {"council.toml": text})
    with pytest.raises(CouncilError, match=message):
        load_settings()


def test_only_an_untracked_overlay_loosens_the_users_policy(council_home, repo):
    write(council_home, {"council.local.toml": 'max_retention = "retained"'})
    write(repo, {"council.toml": 'max_retention = "unknown"', "council.local.toml": PRIVATE})
    settings = load_settings(repo)
    assert (settings.max_retention, settings.models["openai/a"].retention) == ("retained", "zero-retention")
    commit(repo)
    with pytest.raises(CouncilError, match=r"council\.local\.toml:1: .*not for a repository"):
        load_settings(repo)
    write(repo, {"council.local.toml": None, "council.toml": PRIVATE})
    with pytest.raises(CouncilError, match=r"council\.toml:1: .*not for a repository"):
        load_settings(repo)


def test_a_repository_or_a_worker_may_tighten_it(council_home, repo):
    write(council_home, {"council.toml": PRIVATE})
    write(repo, {"council.toml": 'max_retention = "retained"\n[models."openai/a"]\nretention = "retained"'})
    settings = load_settings(repo)
    chain = ["openai/a:high", "openai/b", "local/c"]
    assert Policy(settings.max_retention, settings.models).permitted(chain) == ["openai/a:high", "local/c"]
    worker = {"openai/a": "may-train", "openai/b": "zero-retention"}
    assert Policy(settings.max_retention, settings.models, [worker]).permitted(chain) == ["local/c"]


def test_ill_health_reorders_a_chain_but_never_empties_it():
    barred = {"a": "barred"}.get
    assert pick("abc", barred, {"b": "provider"}).model == "c"
    assert pick("abc", barred, dict.fromkeys("bc", "provider")).model == "b"
    assert pick("a", barred, {}).model is None


@given(st.sampled_from(THINKING_LEVELS), st.sets(st.sampled_from(THINKING_LEVELS), min_size=1))
def test_an_effort_becomes_one_that_the_model_has(wanted, levels):
    chosen = nearest(wanted, levels)
    assert chosen in levels
    assert chosen == wanted or wanted not in levels
    assert chosen != "off" or wanted == "off" or levels == {"off"}
    assert chosen not in sorted(levels, key=THINKING_LEVELS.index)[:-1] or wanted != "max"
