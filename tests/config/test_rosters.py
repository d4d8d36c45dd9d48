import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.config.rosters import Rosters
from council.errors import CouncilError
from council.records.roster import READ_TOOLS, TOOLS


@pytest.fixture
def team(project, write):
    def team(text):
        write(project / "teams.yaml", text)
        return Rosters(project).team("t")

    return team


def refusal(call, *arguments):
    with pytest.raises(CouncilError) as caught:
        call(*arguments)
    return str(caught.value)


def test_the_built_in_teams_and_agents():
    rosters = Rosters(None)
    assert [member.tools for member in rosters.team("build")] == [TOOLS, TOOLS]
    assert len({member.role for member in rosters.team("review")}) == 3
    assert rosters.member("advisor", "test").tools == rosters.member("scout", "test").tools == READ_TOOLS
    for name in ("operator", "reviewer", "verifier", "scout", "advisor"):
        assert 100 < len(rosters.member(name, "test").prompt) < 700


def test_each_name_comes_from_the_nearest_file_that_has_it(project, council_home, tmp_path, write):
    flag = write(tmp_path / "flag.yaml", "a: scout\nb:\n")
    write(project / "teams.yaml", "a: advisor\nb: advisor\n")
    write(council_home / "teams.yaml", "b: verifier\nbuild: verifier\n")
    write(project / ".council/agents/any-file.md", "---\nname: scout\n---\nthe project's")
    write(council_home / "agents/scout.md", "---\n---\nthe user's")
    write(council_home / "agents/verifier.md", "---\n---\nthe user's")
    rosters = Rosters(project, flag)
    firsts = [rosters.team(name)[0] for name in ("a", "b", "build", "review")]

    assert [member.agent for member in firsts] == ["scout", "advisor", "verifier", "reviewer"]
    assert (firsts[0].prompt, firsts[2].prompt) == ("the project's", "the user's")
    assert {"a", "b", "build", "review"} <= set(rosters.team_names())
    assert "Did you mean 'review'" in refusal(rosters.team, "reveiw")
    assert "--teams" in refusal(Rosters, project, tmp_path / "absent.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "t: [scout, operator]",
        "t: scout , operator,",
        "\ufeff---\r\nt:\r\n- scout\r\n-\r\n- operator\r\n",
        "t: [{agent: scout, role: '', model: , tools: ~, skills: []}, {agent: operator, isolation: none}]",
        "x: [&m {agent: scout, isolation: worktree}]\nt: [*m, {<<: *m, agent: operator}]",
    ],
)
def test_every_spelling_gives_the_same_team(text, team):
    assert team(text) == [Rosters(None).member(name, "test") for name in ("scout", "operator")]


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ("[bash, read]", ("read", "bash")),
        ("Read, Bash", ("read", "bash")),
        ("[]", ()),
        ("{deny: [grep, find]}", ("read", "ls")),
        ("{allow: [edit, bash], deny: bash}", ("edit",)),
    ],
)
def test_a_members_tools_start_from_its_agents(tools, expected, team):
    assert team(f"t:\n- agent: scout\n  tools: {tools}")[0].tools == expected


def test_a_members_model_beats_its_agents(project, write, team):
    write(project / ".council/agents/a.md", "\ufeff\r\n---\r\nmodel: x/own\r\n---\r\nOne\r\n---\r\nTwo\r\n")
    members = team("t: [a, {agent: a, model: 'x/other:high', role: no}]")
    assert [(member.model, member.role) for member in members] == [("x/own", None), ("x/other:high", "no")]
    assert members[0].prompt == "One\n---\nTwo"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("t:\n- scout\n- agent: scout\n  modle:", 4, "Did you mean 'model'"),
        ("t:\n- scout\n- operater", 3, "Did you mean 'operator'"),
        ("t:\n- agent: scout\n  tools:\n  - read\n  - bsah", 5, "Did you mean 'bash'"),
        ("t:\n- agent: scout\n  tools: {alow: read}", 3, "Did you mean 'allow'"),
        ("t:\n- agent: scout\n  isolation: worktre", 3, "Did you mean 'worktree'"),
        ("t:\n- agent: scout\n  model: sonnet", 3, "provider/name"),
        ("t:\n- agent: scout\n  role: [a]", 3, "should be text"),
        ("t:\n- role: x", 2, "needs an agent"),
        ("t:\n- [scout]", 2, "agent's name"),
        ("t: []", 1, "0 members"),
        ("t: scout\nt: scout", 2, "already given"),
        ("t:\n\t- scout", 2, "spaces"),
        ("t:\n- agent: operator\n\xa0\xa0tools: read", 3, "no-break space"),
        ("t: *nowhere", 1, "nowhere"),
        ("- scout", 1, "expected teams"),
        ("t: ../../agents/scout", 1, "unknown agent"),
        ("t: {agent: scout, skills: ..}", 1, "unknown skill"),
        ("t: {agent: scout, role: sk-" + "a1" * 20 + "}", 1, "looks like a key"),
    ],
)
def test_a_mistake_is_placed_and_named(text, line, words, team, project):
    message = refusal(team, text)
    assert message.startswith(f"{project / 'teams.yaml'}:{line}:")
    assert words in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("---\nname: scout\ntool: read\n---\nx", "scout.md:3: unknown key 'tool'. Did you mean 'tools'"),
        ("\n---\ntools: a: b\n---\nx", "scout.md:3: is not valid YAML"),
        ("---\ntools: read\nx", "never ends"),
        ("# Title\n---\ntools: read\n---\nx", "at the very top"),
        ("---\ntools: read\n---\n", "no prompt"),
    ],
)
def test_a_broken_agent_breaks_only_its_own_teams(text, words, team, project, write):
    write(project / ".council/agents/scout.md", text)
    assert team("t: operator\nother: [scout, missing]")[0].agent == "operator"
    assert words in refusal(Rosters(project).team, "other")


def test_two_agents_of_one_name_are_ambiguous(team, project, write):
    for file in ("a.md", "b.md"):
        write(project / ".council/agents" / file, "---\nname: a\n---\nx")
    assert "Rename one" in refusal(team, "t: a")


def test_a_member_from_plain_data_names_its_source():
    member = Rosters(None).member
    assert member({"agent": "scout", "tools": ["ls"], "role": None}, "--param").tools == ("ls",)
    assert refusal(member, {"agent": "scout", "rol": "x"}, "--param").startswith("--param: unknown key")
    assert "needs an agent" in refusal(member, " ", "--param")


def test_skills_are_frozen_without_binary_or_hidden_files(team, project, council_home, write):
    text = "---\ndescription: Writes SQL\nlicense: MIT\n---\nBody"
    files = {"SKILL.md": text, "notes/é.md": "more", "logo.png": b"\x89PNG\0" * 99_000, ".env": "x"}
    for name, content in files.items():
        write(project / ".council/skills/sql" / name, content)
    write(council_home / "skills/sql/SKILL.md", "shadowed")
    write(council_home / "skills/git/SKILL.md", "Plain")
    sql, git = team("t: {agent: scout, skills: [sql, git, sql]}")[0].skills

    assert (sql.description, sql.files) == ("Writes SQL", {"SKILL.md": text, "notes/é.md": "more"})
    assert git.files == {"SKILL.md": "Plain"}


@pytest.mark.parametrize(
    "link",
    [
        "teams.yaml",
        ".council",
        ".council/agents/a.md",
        ".council/skills/s",
        ".council/skills/s/SKILL.md",
        ".council/skills/s/more",
    ],
)
def test_a_repository_cannot_link_outside_itself(link, project, tmp_path, write):
    write(project / "teams.yaml", "t: {agent: a, skills: s}")
    write(project / ".council/agents/a.md", "---\n---\nx")
    write(project / ".council/skills/s/SKILL.md", "x")
    write(project / ".council/skills/s/more/x.md", "x")
    assert Rosters(project).team("t")[0].skills
    (project / link).symlink_to((project / link).rename(tmp_path / "outside"))
    assert "links outside" in refusal(Rosters(project).team, "t")


def test_a_skill_may_be_a_link_within_the_repository_but_holds_only_its_own_files(team, project, write):
    folder = write(project / "shared/s/SKILL.md", "x").parent
    (project / ".council").mkdir()
    (project / ".council/skills").symlink_to("../shared")
    assert team("t: {agent: scout, skills: s}")[0].skills[0].files == {"SKILL.md": "x"}
    (folder / "secrets.txt").symlink_to(write(project / ".env", "x"))
    assert "links outside" in refusal(Rosters(project).team, "t")


def test_skills_are_bounded_alone_and_together(team, project, write):
    for index in range(9):
        write(project / f".council/skills/s/{index}.md", "x" * 200_000)
    write(project / ".council/skills/s/SKILL.md", "x")
    assert "20,000,000" in refusal(team, "t: [&m {agent: scout, skills: s}" + ", *m" * 20 + "]")
    write(project / ".council/skills/s/last.md", "x" * 200_000)
    assert "2,000,000" in refusal(team, "t: {agent: scout, skills: s}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "expanded",
        ),
        ("a: &a " + "x" * 100_000 + "\nt: [" + "*a," * 11 + "]", "expanded"),
        ("t: &t [*t]", "holds itself"),
        ("t: " + "[" * 100_000, "nested"),
        ("t: " + "scout," * 1001, "1,001 members"),
        ("#" * 300_000, "256 KiB"),
    ],
    ids=["laughs", "long-text", "cycle", "deep", "members", "bytes"],
)
def test_a_file_past_a_limit_is_refused(text, words, team):
    assert words in refusal(team, text)


PIECES = ["t", ": ", "- ", "\n", "  ", "scout", "agent", "role", "tools", "&a ", "*a", "<<", "!!int ", "---"]
PIECES += ["%YAML 1.9", "\\ud800", "\\U99999999", "\0", *"[]{},?|'\"#!"]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_file_gives_storable_members_or_a_council_error(project, write, text):
    write(project / "teams.yaml", f"t: {text}")
    with suppress(CouncilError):
        assert all(json.loads(member.model_dump_json())["prompt"] for member in Rosters(project).team("t"))
