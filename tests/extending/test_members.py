import json

import pytest

from council.errors import CouncilError
from tests.support.fleet import leg_on, models
from tests.support.provider import calls, says, turns


def run(client, *members, strategy="fanout", **options):
    return client.wait(client.submit("Look.", strategy=strategy, models=models(*members), **options))


def test_a_contract_instructs_and_corrects_once(fleet, client, repo):
    (repo / "c.yaml").write_text("fields: {proof: {type: string, required: true, minLength: 4}}")
    fleet.models.update(
        mends=turns(says('{"proof": "no"}'), says('Here:\n```json\n{"proof": "plenty"}\n```')),
        stubborn=says("Trust me."),
        deep=says('{"proof": "plenty", "x": ' + "[" * 400 + "]" * 400 + "}"),
    )
    job = run(client, "mends", "stubborn", "deep", params={"outputContract": "c.yaml"})

    first, second = fleet.provider.to("mends")
    assert '"minLength": 4' in first.text
    assert "$.proof" in second.text
    assert leg_on(job, "mends").data == {"proof": "plenty"}
    assert (leg_on(job, "stubborn").failure, leg_on(job, "stubborn").text) == ("contract", "Trust me.")
    assert len(fleet.provider.to("stubborn")) == 2
    assert leg_on(job, "deep").failure == "contract"


def test_a_voter_meets_its_own_contract_and_the_strategys(fleet, client):
    whole = {"result": "Yes.", "vote": "yes", "proof": "seen"}
    fleet.models.update(
        a=turns(says('{"proof": "seen"}'), says(json.dumps(whole))),
        b=turns(says('{"result": "Yes."}'), says(json.dumps(whole))),
    )
    job = run(
        client, "a", "b", strategy="magi", params={"reflect": False, "contract": {"required": ["proof"]}}
    )
    assert [leg.data for leg in job.legs] == [whole, whole]


def test_a_catastrophic_pattern_fails_only_its_leg(fleet, client):
    fleet.models.update(slow=says(json.dumps("a" * 60 + "!")), quick=says('"aaa"'))
    job = run(client, "slow", "quick", params={"contract": {"type": "string", "pattern": "^(a+)+$"}})

    slow = leg_on(job, "slow")
    assert (slow.failure, slow.takeovers, leg_on(job, "quick").data) == ("contract", 0, "aaa")
    assert "Simplify" in slow.error
    assert len(fleet.provider.to("slow")) == 1


def test_skills_tools_and_isolation_hold_through_a_job(fleet, client, repo):
    (repo / ".council/skills/style").mkdir(parents=True)
    (repo / ".council/skills/style/SKILL.md").write_text("---\ndescription: House style\n---\nUse plums.")
    (repo / "teams.yaml").write_text(
        "t: {agent: operator, skills: [style], isolation: none, tools: {allow: [write, bash], deny: [bash]}}"
    )
    fleet.models["a"] = turns(
        calls("skill", name="style"),
        calls("bash", command="touch denied"),
        calls("write", path="new.txt", content="plums"),
        says("Done."),
    )
    job = run(client, "a", strategy="pipeline", team="t", repo=repo)

    first, *_, last = fleet.provider.to("a")
    assert sorted(first.tools) == ["skill", "write"]
    assert "House style" in first.text
    assert "Use plums." not in first.text
    assert "Use plums." in last.tool_output
    assert [file.path for file in job.legs[0].files] == ["new.txt"]
    assert not (repo / "new.txt").exists()


def test_an_unknown_server_is_refused_at_submission(fleet, client, repo):
    (repo / "teams.yaml").write_text("t: {agent: scout, mcp: [tickets]}")
    with pytest.raises(CouncilError, match="unknown MCP server 'tickets'"):
        run(client, "a", team="t")
    assert not fleet.provider.requests


def test_a_preset_holds_a_contract_and_a_flag_outranks_it(fleet, client, repo):
    (repo / "p.yaml").write_text("{strategy: fanout, params: {outputContract: {type: integer, minimum: 5}}}")
    fleet.models["a"] = turns(says("1"), says("7"))
    assert run(client, "a", strategy="p.yaml").legs[0].data == 7
    assert run(client, "a", strategy="p.yaml", params={"contract": {"type": "integer"}}).legs[0].data == 1
