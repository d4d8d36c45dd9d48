import pytest
from genai_prices import Usage, calc_price

from council.config.init import KEYLESS_MODEL, write_config
from council.config.settings import load_settings
from council.errors import CouncilError


@pytest.mark.parametrize("provider", ["anthropic", "openai", "google", "openrouter"])
def test_one_key_gives_a_priced_roster_and_is_never_written(provider, project):
    told = write_config(project, {f"{provider.upper()}_API_KEY": "hunter2"})
    settings = load_settings(project)

    assert len(settings.members) == 3
    assert "hunter2" not in (project / "council.toml").read_text() + "".join(told)
    for model in (*settings.members, *settings.judge):
        assert model.startswith(f"{provider}/")
        price = calc_price(Usage(input_tokens=1000), model.partition("/")[2], provider_id=provider)
        assert price.total_price > 0


def test_several_keys_give_members_from_each(project):
    write_config(project, {"ANTHROPIC_API_KEY": "k", "OPENAI_API_KEY": "k", "GEMINI_API_KEY": "k"})
    providers = [model.partition("/")[0] for model in load_settings(project).members]
    assert providers == ["anthropic", "openai", "google"]


def test_with_no_key_or_repository_the_users_file_gets_the_keyless_model():
    told = write_config(None, {"OPENAI_BASE_URL": "http://lab.example/v1"})
    assert {*load_settings().members, *load_settings().judge} == {KEYLESS_MODEL}
    assert any("openai/NAME" in line for line in told)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": "[tool.pytest.ini_options]", "Makefile": "test:"}, "pytest -q"),
        ({"tests/unit/test_a.py": ""}, "pytest -q"),
        ({"package.json": '{"scripts": {"test": "vitest run"}}'}, "npm test"),
        ({"package.json": r'{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}'}, None),
        ({"Cargo.toml": ""}, "cargo test"),
        ({"go.mod": ""}, "go test ./..."),
        ({"Makefile": "all:\ncheck: all\n"}, "make check"),
        ({"Makefile": "test := 1\n"}, None),
    ],
)
def test_the_test_command_is_proposed(files, command, project, write):
    for name, text in files.items():
        write(project / name, text)
    write_config(project, {})
    assert load_settings(project).verify == command


def test_only_force_replaces_a_file_and_never_through_a_link(project, tmp_path, write):
    outside = write(tmp_path / "outside", "mine")
    (project / "council.toml").symlink_to(outside)
    with pytest.raises(CouncilError, match="--force"):
        write_config(project, {})
    write_config(project, {}, force=True)

    assert outside.read_text() == (project / "council.toml.bak").read_text() == "mine"
    assert load_settings(project).judge == (KEYLESS_MODEL,)
