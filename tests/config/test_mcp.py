import pytest

from council.config.rosters import Rosters
from council.config.schema import Settings
from council.config.settings import load_settings
from council.embedded.pools import WORKER_SETTINGS, pool_name
from council.errors import CouncilError


def test_a_member_names_servers_or_takes_all_or_none(project, write):
    write(project / ".council/agents/wired.md", "---\nmcp: true\nisolation: worktree\n---\nLook it up.")
    write(project / "teams.yaml", "t: [wired, {agent: wired, mcp: false}, {agent: scout, mcp: [a, b]}]")
    assert [member.mcp for member in Rosters(project).team("t")] == [True, (), ("a", "b")]


def test_a_repository_defines_no_server(project, write):
    write(project / "council.toml", '[mcp.a]\ncommand = "true"')
    with pytest.raises(CouncilError, match=r"council\.toml:1: mcp .* not for a repository"):
        load_settings(project)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('args = ["x"]', "either a command"),
        ('command = "x"\nurl = "http://localhost/mcp"', "either a command"),
        ('comand = "x"', "Did you mean 'command'"),
        ('command = "x"\nenv = { MY_TOKEN = "abc" }', "looks like a key"),
    ],
)
def test_a_bad_server_is_refused(council_home, write, table, said):
    write(council_home / "council.toml", f"[mcp.a]\n{table}")
    with pytest.raises(CouncilError, match=said):
        load_settings()


def test_an_embedded_worker_is_told_its_servers_and_is_not_shared_across_secrets(council_home, write):
    write(council_home / "council.toml", '[mcp.a]\ncommand = "x"\nenv = ["A_TOKEN"]')
    settings = load_settings()
    assert Settings.model_validate_json(settings.model_dump_json(include={*WORKER_SETTINGS})) == settings
    assert pool_name(settings, {"A_TOKEN": "1"}, ()) != pool_name(settings, {"A_TOKEN": "2"}, ())


def test_the_built_in_teams_give_way_to_a_repositorys(project, write):
    assert [len(Rosters(None).team(name)) for name in ("magi", "repair", "swarm")] == [3, 2, 2]
    write(project / "teams.yaml", "swarm: advisor")
    write(project / ".council/agents/skeptic.md", "---\n---\nOurs.")
    assert [member.agent for member in Rosters(project).team("swarm")] == ["advisor"]
    assert Rosters(project).team("magi")[1].prompt == "Ours."
