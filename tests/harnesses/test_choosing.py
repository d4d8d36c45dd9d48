import json
import os

import pytest

from council.config.connections import ProviderAccess
from council.config.schema import Settings
from council.config.settings import load_settings
from council.errors import CouncilError
from council.records.models import UNMETERED, ModelName, split_harness
from council.routing.harnesses import (
    available_harnesses,
    check_pairing,
    find_harness,
    harness_for,
    program_of,
)


@pytest.mark.parametrize(
    ("text", "harness", "model"),
    [
        ("Codex:openai/gpt:high", "codex", "openai/gpt:high"),
        ("pi:fast", "pi", "fast"),
        ("fast:high", None, "fast:high"),
        ("ollama/qwen:7b", None, "ollama/qwen:7b"),
    ],
)
def test_a_harness_is_told_from_a_models_own_colons(text, harness, model):
    assert split_harness(text) == (harness, model)


def test_a_worker_offers_only_pairings_that_can_work(council_home, tmp_path, monkeypatch):
    for program in ("claude", "codex"):
        (tmp_path / program).touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    (council_home / "council.toml").write_text('[harnesses.codex]\nlogin = ["~/.codex/auth.json"]\n')
    settings, keys = load_settings(), {"OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k", "GOOGLE_API_KEY": "k"}

    offered = available_harnesses(settings, keys)
    assert offered == {"claude": ("anthropic", "ollama"), "codex": ("openai", "ollama", UNMETERED)}
    with pytest.raises(CouncilError, match="speaks Anthropic Messages, and openai does not"):
        check_pairing("claude", "openai", settings, keys)
    with pytest.raises(CouncilError, match=r"`login` under \[harnesses.claude\]"):
        check_pairing("claude", UNMETERED, settings, os.environ)
    with pytest.raises(CouncilError, match="uv tool install aider-chat"):
        program_of("aider", find_harness("aider", settings))


@pytest.mark.parametrize("name", ["pi", "opencode", "mini-swe-agent"])
def test_a_preset_changes_to_responses_only_where_it_must(name):
    def on(model, api=None, kind="openai"):
        return harness_for(name, ModelName("any", model), api, ProviderAccess(kind), Settings())

    usual, changed = find_harness(name, Settings()), on("gpt-6.1-sol")
    assert (changed.command, changed.files) != (usual.command, usual.files)
    assert on("gpt-4o", "responses") == changed
    assert on("gpt-4o") == on("gpt-6.1-sol", "chat") == on("gpt-6.1-sol", kind="ollama") == usual


def test_no_repository_defines_a_harness_and_no_shell_reads_a_task(council_home, tmp_path):
    (tmp_path / "council.toml").write_text('[harnesses.mine]\ncommand = ["prog"]\n')
    with pytest.raises(CouncilError, match="not for a repository to choose"):
        load_settings(tmp_path)
    command = json.dumps(["bash", "-lc", "prog {task}"])
    (council_home / "council.toml").write_text(f"[harnesses.mine]\ncommand = {command}\n")
    with pytest.raises(CouncilError, match="run the task as code"):
        load_settings()
