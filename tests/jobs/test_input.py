"""What the command takes, and how it refuses the rest."""

import pytest

from council.submit.checks import MAX_TASK_BYTES
from tests.support.fleet import roster
from tests.support.provider import prefers, says
from tests.support.repos import write

PAIR = roster("a", "b")
TASK = "Café or\nthé?\n"


@pytest.fixture(autouse=True)
def scripts(fleet):
    fleet.models.update(a=says("apples"), b=says("pears"), arbiter=prefers("pears"))


@pytest.mark.parametrize("argument", [["-"], [], ["@task.md"]])
def test_a_task_saved_on_windows_is_the_same_task(council, repo, argument):
    saved = TASK.replace("\n", "\r\n").encode("utf-8-sig")
    write(repo, {"task.md": saved})
    assert council("ask", *argument, *PAIR, "--dry-run", "--json", stdin=saved).json["task"] == TASK


@pytest.mark.parametrize("task", ["@login_required is missing from the view", "- one\n- two", "{0} $HOME %s"])
def test_a_task_that_only_looks_like_something_else(council, task):
    assert council("ask", *PAIR, "--dry-run", "--json", "--", task).json["task"] == task


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (b" \n", "empty"),
        (TASK.encode("latin-1"), "UTF-8"),
        (TASK.encode("utf-16"), "UTF-8"),
        ("plain".encode("utf-16-le"), "UTF-16"),
        (b"x\r\n" * MAX_TASK_BYTES, "512 KiB"),
        ("é".encode() * MAX_TASK_BYTES, "512 KiB"),
    ],
    ids=["blank", "latin-1", "utf-16", "utf-16 without a mark", "long", "long and cut in a character"],
)
def test_a_task_that_cannot_be_read_is_refused(council, data, named):
    assert named in council("ask", "-", *PAIR, stdin=data, expect=1).err


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["ask", "@absent.md", *PAIR], "absent.md"),
        (["ask", "@my long task.md", *PAIR], "my long task.md"),
        (["ask", "@.", *PAIR], "cannot be read"),
        (["ask", "caf\udce9", *PAIR], "UTF-8"),
        (["ask", "Pick."], "council init"),
        (["ask", "Pick.", *roster("a", "b", judge=None)], "council init"),
        (["ask", "Pick.", "one", "more", *PAIR], "council ask --help"),
        (["ask", "Pick.", *PAIR, "--jugde", "x"], "--judge"),
        (["ask", "Pick.", *PAIR, "-m", "gpt-4"], "provider/"),
        (["ask", "Pick.", *PAIR, "-m", "anthropic/x"], "anthropic"),
        (["ask", "Pick.", *PAIR, "--main", "nonsense"], "--main"),
        (["ask", "Pick.", *PAIR, "--max-children", 2], "--max-children"),
        (["ask", "Pick.", *PAIR, "--max-concurrency", 0], "--max-concurrency"),
        (["ask", "Pick.", *PAIR, "--budget-tokens", -1], "--budget-tokens"),
        (["ask", "Pick.", *PAIR, "--budget-tokens", "lots"], "--budget-tokens"),
        (["ask", "Pick.", *PAIR, "--ref", "HEAD"], "--repo"),
        (["ask", "Pick.", *PAIR, "--team", "biuld"], "build"),
        (["ask", "Pick.", *PAIR, "--team", "build", "--teams", "absent.yaml"], "absent.yaml"),
        (["ask", "Pick.", *PAIR, "--teams", "absent.yaml"], "--team"),
        (["ask", "Pick.", *PAIR, "--param", "colour"], "KEY=VALUE"),
        (["ask", "Pick.", *PAIR, "--param", "colour=red"], "colour"),
        (["run", "compeet", "Fix.", *PAIR], "compete"),
        (["run", "judge", "Pick.", *PAIR, "--repo", ".", "--verify", "true"], "--verify"),
        (["run", "judge", "Pick.", *PAIR, "--apply"], "--apply"),
        (["compete", "Fix.", *roster("a")], "two members"),
        (["compete", "Fix.", *PAIR, "--repo", "absent"], "absent"),
        (["compete", "Fix.", *PAIR, "--repo", ".."], "git init"),
        (["compete", "Fix.", *PAIR, "--ref", "absent"], "--ref"),
        (["compete", "Fix.", *PAIR, "--copy", "absent"], "--copy"),
        (["compete", "Fix.", *PAIR, "--env", "A=b"], "--env"),
        (["compete", "Fix.", *PAIR, "--env", "OPENAI_API_KEY"], "OPENAI_API_KEY"),
        (["compete", "Fix.", *PAIR, "--verify", "caf\udce9"], "--verify"),
        (["compete", "Fix.", *PAIR, "--apply", "--detach"], "--detach"),
        (["show"], "no job from here"),
        (["wait", "zzz"], "council jobs"),
        (["cancel", ""], "council jobs"),
        (["main", "nonsense"], "provider/"),
        (["nonsense"], "nonsense"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_usage_is_exit_1_in_words_and_in_json_and_costs_nothing(council, fleet, arguments, named):
    before = fleet.store.jobs.latest(1)
    ran = council(*arguments, "--json", expect=1)
    assert named in ran.err
    assert named in ran.json["error"]
    assert (fleet.store.jobs.latest(1), fleet.provider.requests) == (before, [])


def test_an_unreachable_redis_is_named_without_its_password(council, monkeypatch, tmp_path):
    monkeypatch.setenv("COUNCIL_REDIS_URL", f"unix://:hunter2@{tmp_path}/absent.sock")
    ran = council("jobs", expect=1)
    assert "COUNCIL_REDIS_URL" in ran.err
    assert "hunter2" not in ran.err
    assert ran.out == b""


def test_members_and_judge_can_come_from_the_settings(council, repo):
    write(repo, {"council.toml": 'members = ["openai/a", "openai/b"]\njudge = "openai/arbiter"\n'})
    assert council("ask", "Pick.").out == b"pears\n"
    assert council("config", "--json").json["judge"]["source"].endswith("council.toml:2")


def test_models_on_the_command_line_outrank_a_team_in_the_settings(council, repo):
    team = "pinned:\n" + "  - {agent: scout, model: openai/c}\n" * 3
    write(repo, {"council.toml": 'team = "pinned"\n', "teams.yaml": team})
    assert "openai/c" not in council("ask", "Pick.", *PAIR, "--dry-run").err
    assert "no seat for openai/a" in council("ask", "Pick.", *PAIR, "--team", "pinned", "--dry-run").err


def test_init_writes_what_the_other_commands_read(council, repo, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-never-written-0123456789")
    write(repo, {"pytest.ini": ""})
    council("init")
    assert "never-written" not in (repo / "council.toml").read_text()
    assert council("config", "--json").json["verify"]["value"] == "pytest -q"
    assert "--force" in council("init", expect=1).err


def test_doctor_names_the_model_that_does_not_exist(council, fleet, repo, monkeypatch):
    for name, value in fleet.environment().items():
        monkeypatch.setenv(name, value)
    write(repo, {"council.toml": 'members = ["openai/a", "openai/typo"]\n'})
    found = {each["check"]: each["status"] for each in council("doctor", "--json").json}
    assert (found["git"], found["workers"], found["openai/a"]) == ("ok", "ok", "ok")
    assert found["openai/typo"] != "ok"
    write(repo, {"council.toml": "membres = 2\n"})
    assert b"council.toml:1" in council("doctor", expect=1).out
