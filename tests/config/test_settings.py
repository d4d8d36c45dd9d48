import json
import re
from pathlib import Path

import pytest

from council.config.reading.files import MAX_FILE_BYTES
from council.config.schema import Settings
from council.config.settings import explain_settings, load_settings
from council.errors import CouncilError

KEY = "sk-ant-api03-" + "Zq9" * 12


@pytest.fixture
def users(council_home, write):
    return lambda text: write(council_home / "council.toml", text)


@pytest.fixture
def projects(project, write):
    return lambda text: write(project / "council.toml", text)


def refusal(*arguments):
    with pytest.raises(CouncilError) as caught:
        load_settings(*arguments)
    return str(caught.value)


def test_each_source_beats_those_below_it(project, users, projects, monkeypatch):
    def steps(**flags):
        row = next(row for row in explain_settings(project, flags) if row.key == "max_steps")
        return load_settings(project, flags).max_steps, row.source

    assert steps() == (100, "default")
    mine = users("max_steps = 1\n")
    assert steps() == (1, f"{mine}:1")
    theirs = projects("# max_steps = 9\nmax_steps = 2\n")
    assert steps() == (2, f"{theirs}:2")
    users(f"max_steps = 1\n[projects.{json.dumps(str(project))}]\nmax_steps = 3\n")
    assert steps() == (3, f"{mine}:3")
    monkeypatch.setenv("COUNCIL_MAX_STEPS", " 4 ")
    assert steps() == (4, "COUNCIL_MAX_STEPS")
    assert steps(max_steps=5) == (5, "--max-steps")


def test_a_blank_is_not_given_but_zero_and_false_are(project, users, projects, monkeypatch):
    users('judge = "a/b"\nmembers = ["a/c"]\nverify = "true"\nallow_network = true\n')
    projects('judge = " "\nmembers = []\nsetup = ""\n')
    monkeypatch.setenv("COUNCIL_VERIFY", "")
    flags = {"members": (), "judge": None, "budget_tokens": 0, "allow_network": False}
    assert load_settings(project, flags) == Settings(
        judge=("a/b",), members=("a/c",), verify="true", budget_tokens=0
    )


def test_lists_come_from_variables_as_comma_strings(monkeypatch):
    monkeypatch.setenv("COUNCIL_MEMBERS", "ollama/qwen:7b, OpenAI/x:high,")
    monkeypatch.setenv("COUNCIL_COPY", ".env")
    settings = load_settings()
    assert (settings.members, settings.copy_files) == (("ollama/qwen:7b", "openai/x:high"), (".env",))


def test_a_projects_facts_keep_the_users_price(project, users, projects):
    users('[models."a/b"]\ncontext = 1\nprice = {input = 1, output = 2}\n[models."a/c"]\ncontext = 3\n')
    projects('[models."a/b"]\ncontext = 2\n')
    models = load_settings(project).models
    assert (models["a/b"].context, models["a/b"].price.output, models["a/c"].context) == (2, 2, 3)


@pytest.mark.parametrize(
    "text",
    [
        'endpoints.openai.base_url = "https://elsewhere.example"',
        'redis_url = "redis://elsewhere.example"',
        'sandbox = "off"',
        "allow_network = true",
        'env = ["AWS_SECRET_ACCESS_KEY"]',
        'copy = ".env"',
        'copy_files = ".env"',
        'setup = "npm ci"',
        "budget_tokens = 0",
        "budget_tokens = 1_000_001",
        'models."a/b".price = {input = 0, output = 0}',
    ],
)
def test_only_the_user_may_grant(text, project, users, projects):
    theirs = projects(text)
    message = refusal(project)
    theirs.unlink()
    table = re.search(r"\[projects\..*\]", message)[0]
    mine = users(f"{table}\n{text}\n")

    assert message.startswith(f"{theirs}:1:")
    assert str(mine) in message
    assert load_settings(project) != Settings()
    assert load_settings(project.parent) == Settings()


def test_a_project_may_turn_history_off_but_not_back_on(project, users, projects):
    projects("history = false")
    assert not load_settings(project).history
    users("history = false")
    projects("history = true")
    assert "turned off" in refusal(project)


def test_a_project_may_only_tighten_the_sandbox_and_budget(project, users, projects):
    projects('sandbox = "required"\nbudget_tokens = 500\nallow_network = false\n')
    assert load_settings(project) == Settings(sandbox="required", budget_tokens=500)
    users("budget_tokens = 499")
    assert "budget of 499" in refusal(project)
    assert load_settings(project, {"budget_tokens": 700}).budget_tokens == 700
    users('sandbox = "required"')
    projects('sandbox = "auto"')
    assert "weaken" in refusal(project)


def test_a_project_cannot_grant_itself_a_table(project, projects):
    projects(f'[projects.{json.dumps(str(project))}]\nsandbox = "off"\n')
    assert "'projects'" in refusal(project)


def test_councils_own_keys_cannot_be_let_into_the_sandbox(users):
    users('[endpoints.lab]\nbase_url = "http://lab.example"\napi_key_env = "LAB"\n')
    assert refusal(None, {"env": ["TZ", "LAB"]}).startswith("--env: LAB")


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ('[endpoints.x]\napi_key = "hunter2"\nbase_url = "http://h"', "hunter2"),
        ('\nOPENAI_API_KEY = "hunter2"', "hunter2"),
        (f'[endpoints.x]\napi_key_env = "{KEY}"\nbase_url = "http://h"', KEY),
        ('[endpoints.x]\napi_key_env = "12-hunter2"\nbase_url = "http://h"', "hunter2"),
        ('[endpoints.x]\nbase_url = "http://me:hunter2@h"', "hunter2"),
        ('\nenv = ["TOKEN=hunter2"]', "hunter2"),
        (f'\nverify = "K={KEY} pytest"', KEY),
        (f"\njudge = {KEY}", KEY),
        (f"\n{KEY} = 1", KEY),
    ],
)
def test_a_literal_key_is_refused_and_not_repeated(text, secret, users):
    path = users(text)
    message = refusal()
    assert message.startswith(f"{path}:2:")
    assert secret not in message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('\njugde = "a/b"', 2, "'judge'"),
        ('[models."a/b"]\ncontext = 1\n[models."a/c"]\ncontxt = 1', 4, "'context'"),
        ('[models."a/b"]\ncontext = 1\n[models."a/c"]\ncontext = 0', 3, "context should be at least 1"),
        ('[models."a/b".price]\ninput = 1\nouput = 1', 3, "'output'"),
        ('[models."a/b"]\nprice = {input = -1, output = 1}', 1, "price"),
        ('[models."a/b:high"]\ncontext = 1', 1, "'a/b'"),
        ('[models."a/b"]\njudge = "a/b"', 2, "above the first"),
        ('[endpoints.x]\nbase_ur = "http://h"', 2, "'base_url'"),
        ('[endpoints.x]\nbase_url = "h:80"', 2, "URL"),
        ('members = ["gpt-5"]', 1, "provider/name"),
        ('judge =\xa0"a/b"', 1, "no-break space"),
        ("members = 3", 1, "text or a list"),
        ("budget_tokens = true", 1, "number"),
        ("budget_tokens = -1", 1, "budget_tokens"),
        ("leg_minutes = nan", 1, "leg_minutes"),
        ('sandbox = "on"', 1, "'required'"),
        ('team = "a"\nteam = "b"', 2, "TOML"),
        ('projects = "here"', 1, "[projects."),
        (b"\n# caf\xe9", 2, "UTF-8"),
    ],
)
def test_a_mistake_is_placed_and_named(text, line, words, users):
    path = users(text)
    message = refusal()
    assert message.startswith(f"{path}:{line}:")
    assert words in message


def test_a_bad_flag_or_variable_is_named(monkeypatch):
    assert refusal(None, {"max_children": 0}).startswith("--max-children:")
    monkeypatch.setenv("COUNCIL_BUDGET_TOKENS", "lots")
    assert refusal().startswith("COUNCIL_BUDGET_TOKENS:")


def test_a_file_saved_on_windows_reads_the_same(users):
    users('\ufeffteam = "build"\r\nmax_steps = 3\r\n')
    assert load_settings() == Settings(team="build", max_steps=3)


def test_oversized_and_bottomless_files_are_refused(users):
    users("#" * (MAX_FILE_BYTES + 1))
    assert "256 KiB" in refusal()
    users("members = " + "[" * 5000 + "]" * 5000)
    assert "nested" in refusal()
    users("a." * 50_000 + "a = 1")
    assert "256 dots" in refusal()


def test_a_projects_file_cannot_link_outside(project, tmp_path, write):
    (project / "council.toml").symlink_to(write(tmp_path / "other.toml", "max_steps = 1"))
    assert "links outside" in refusal(project)


@pytest.mark.parametrize("password", ["pw", 'a"b\\c', "two words", "12/34", "a@b"])
def test_an_explanation_hides_the_redis_password(password, monkeypatch):
    monkeypatch.setenv("COUNCIL_REDIS_URL", f"redis://:{password}@host:6379/0")
    assert ("redis_url", '"redis://:***@host:6379/0"', "COUNCIL_REDIS_URL") in explain_settings()
    assert password not in repr(load_settings())


def test_the_manuals_examples_load(users):
    manual = (Path(__file__).parents[2] / "docs" / "reference/configuration.md").read_text()
    users("\n".join(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)))
    settings = load_settings(Path("~/src/shop").expanduser())
    assert settings.setup == "npm ci"
    assert settings.models["lab/qwen3-coder"].context == 32768
