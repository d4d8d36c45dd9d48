import pytest
from genai_prices import Usage, calc_price

from council.config.init import KEYLESS_MODEL, write_config
from council.config.settings import load_settings
from council.errors import CouncilError
from council.records.models import UNMETERED
from council.routing.harnesses import check_pairing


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


@pytest.fixture
def logged_in(tmp_path, write):
    """An environment with both programs, and a login for codex alone."""
    for program in ("claude", "codex"):
        write(tmp_path / "bin" / program, "").chmod(0o755)
    write(tmp_path / "user/.codex/auth.json", "made-up").chmod(0)
    return {"HOME": str(tmp_path / "user"), "PATH": str(tmp_path / "bin")}


@pytest.mark.parametrize("ask", [None, lambda question: False], ids=["no terminal", "no"])
def test_a_login_is_offered_and_not_lent_without_a_yes(ask, project, logged_in):
    told = write_config(project, logged_in, ask=ask)
    assert any("--lend-logins" in line for line in told)
    assert (load_settings(project).harnesses, load_settings(project).judge) == ({}, (KEYLESS_MODEL,))


def test_a_login_is_lent_in_the_users_file_to_one_repository(
    project, logged_in, council_home, tmp_path, write
):
    write(council_home / "council.toml", "max_steps = 7")
    write_config(project, logged_in, ask=lambda question: "send it anywhere" in question)
    write_config(project, logged_in, force=True, lend_logins=True)

    settings = load_settings(project)
    assert {name.partition("/")[0] for name in settings.members + settings.judge} == {"codex+login:openai"}
    assert (settings.harnesses["codex"].login, settings.max_steps) == ((".codex/auth.json",), 7)
    other = write(tmp_path / "other/council.toml", (project / "council.toml").read_text()).parent
    with pytest.raises(CouncilError, match="needs your login"):
        check_pairing("codex", UNMETERED, load_settings(other), {})
    with pytest.raises(CouncilError, match="found no login"):
        write_config(project, {}, force=True, lend_logins=True)
