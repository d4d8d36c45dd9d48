"""Agent files as Claude Code and opencode users write them."""

import pytest

from council.config.rosters import Rosters
from council.errors import CouncilError
from council.records.roster import READ_TOOLS, TOOLS
from workers.agent.tool import ToolError
from workers.agent.tools.bash_rules import check_command

NO_BASH = (*READ_TOOLS, "edit", "write")
PROSE = 'description: Use it for: locks.\\n<example>\nuser: "a"\n<commentary>\nuser: "b"\n'


@pytest.fixture
def agent(project, write):
    def agent(header, **aliases):
        write(project / ".claude/agents/db/dba.md", f"---\nname: dba\n{header}\n---\nLook for locks.\n")
        return Rosters(project, aliases=aliases).member("dba", "test")

    return agent


@pytest.mark.parametrize(
    ("header", "tools"),
    [
        ("color: green\nmode: subagent\ntemperature: 0.1\nmcpServers: [x]\ndisable: false", TOOLS),
        (f"{PROSE}tools:\n- Read\n- Glob\ncolor: red", ("read", "find")),
        ("tools: Read, MultiEdit, LSP, WebFetch, Agent(a, b), mcp__db__query", ("read", "edit")),
        ("tools: WebSearch", ()),
        ("allowed-tools: Read Grep Edit(docs/**)", ("read", "grep")),
        ("tools: '*'\ndisallowedTools: Write, Edit", (*READ_TOOLS, "bash")),
        ("permissionMode: plan", READ_TOOLS),
        ("hooks:\n  PreToolUse:\n  - matcher: Bash\n    hooks: [{command: ./vet.sh}]", NO_BASH),
        ("tools: {edit: false, glob: false}", ("read", "grep", "ls", "bash")),
        ("tools: {edit: true}", (*READ_TOOLS, "edit")),
        ("tools: {'*': false, read: true}", ("read",)),
        ("tools: {deny: bash}", NO_BASH),
        ("permission: {edit: deny, write: allow, bash: ask}", READ_TOOLS),
        ("permission: {'*': deny, edit: allow, bash: {ls: allow, '*': deny}}", ("edit", "write")),
        ("permission: {edit: {'*.env': deny}}", (*READ_TOOLS, "bash")),
        ("permissions: [{action: shell, resource: '*', effect: deny}]", NO_BASH),
    ],
)
def test_an_agent_gets_no_tool_that_its_file_withholds(agent, header, tools):
    assert agent(header).tools == tools


@pytest.mark.parametrize(
    "header",
    [
        "tools: Bash(git diff:*), Bash(git branch)",
        "permission: {bash: {'*': ask, git diff *: allow, git branch: allow}}",
        "permission: {bash: {'*-D*': deny, rm *: ask}}",
        "disallowedTools: Bash(rm:*), Bash(git branch -D *)",
    ],
)
def test_rules_on_commands_hold(agent, header):
    member = agent(header)
    assert "bash" in member.tools
    check_command("git diff main; git branch", member.bash)
    for command in ("git branch -D main", "rm x"):
        with pytest.raises(ToolError):
            check_command(command, member.bash)


def test_a_model_is_pinned_only_if_its_provider_is_known(agent):
    assert agent("model: inherit").model is agent("model: sonnet").model is None
    assert agent("model: sonnet", sonnet=["a/b"]).model == "sonnet"
    member = agent("model: a/b#high\nmaxTurns: 7")
    assert (member.model, member.max_steps) == ("a/b:high", 7)


@pytest.mark.parametrize(
    ("header", "error"),
    [
        ("modle: a/b", "Did you mean 'model'"),
        ("teir: easy", "Did you mean 'tier'"),
        ("readOnly: true", "Did you mean 'read_only'"),
        (f"{PROSE}tool: Read", "Did you mean 'tools'"),
        (f"{PROSE}  tools: Read", "not valid YAML"),
        ("denied_tools: Bash", "unknown key"),
        ("tools:\nwrite: false", "unknown key 'write'"),
        ("disallowedTools: Bsah", "Did you mean 'bash'"),
        ("tools: {alow: read}", "Did you mean 'allow'"),
        ("tools: Bash(git diff", "brackets"),
        ("permission: {edit: deni}", "Did you mean 'deny'"),
        ("model: fsat", "not a model"),
        ("disable: true", "switched off"),
    ],
)
def test_a_slip_is_refused_with_its_line(agent, header, error):
    with pytest.raises(CouncilError, match=rf"dba\.md:\d+: .*{error}"):
        agent(header)


def test_other_programs_folders_come_last_and_stop_no_other_agent(project, write, tmp_path):
    write(project / ".opencode/agent/reviewer.md", "---\n---\ntheirs")
    write(project / ".opencode/agent/broken.md", "---\ntools: [")
    write(project / ".opencode/agent/web.md", "---\nmodel: opus\ntools: Read, WebFetch\n---\ntheirs")
    write(tmp_path / "elsewhere/agents/outside.md", "---\n---\ntheirs")
    (project / ".claude").symlink_to(tmp_path / "elsewhere")
    rosters = Rosters(project)
    assert rosters.member("reviewer", "test") == Rosters(None).member("reviewer", "test")
    assert rosters.member("web", "test").prompt == "theirs"
    assert ["opus" in rosters.notices[0], "WebFetch" in rosters.notices[1]] == [True, True]
    with pytest.raises(CouncilError, match=r"unknown agent.*links outside"):
        rosters.member("outside", "test")
