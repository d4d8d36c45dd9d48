import json
from dataclasses import replace

import pytest

from council.strategy.definition import find, installed
from council.submit.flow import FlowRecipe
from tests.support.provider import says
from tests.support.repos import write

FIRST = "phases:\n  - {id: a, strategy: fanout}\n"


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("{id: a, strategy: fanout}", ":3: the id 'a' is taken"),
        ("{id: b, strategy: fanout, needs: [z]}", ":3: phase b needs an unknown phase 'z'"),
        ("{id: b, strategy: fanout, needs: c}\n  - {id: c, strategy: map, needs: b}", "b needs c needs b"),
        ("{id: b, strategy: fanuot}", ":3: unknown strategy 'fanuot'. Did you mean 'fanout'?"),
        ("{id: b, strategy: flow}", ":3: a flow cannot be"),
        ("{id: base, strategy: fanout}", ":3: an id is"),
        ("{id: b, strategy: fanout, gate: perhaps}", ":3: gate should be true or false"),
        ("{id: b, strategy: fanout, need: a}", ":3: unknown key 'need'"),
        ("{id: b, strategy: fanout,\n     roster: nobody}", ":4: unknown team 'nobody'"),
        ("{id: b, strategy: debate,\n     params: {rounds: 0}}", ":4: rounds:"),
        ("{id: b, strategy: debate,\n     params: {round: 1}}", ":4: round: unknown parameter 'round'"),
        ("{id: b, strategy: judge}", ":3: No judge was given"),
    ],
)
def test_a_faulty_flow_is_refused_with_its_line(fleet, council, repo, rest, message):
    write(repo, {"f.yaml": f"{FIRST}  - {rest}\n"})
    assert message in council("flow", "f.yaml", "Do it.", "-m", "openai/a", "-m", "openai/b", expect=1).err
    assert not fleet.provider.requests


def test_a_named_flow_deals_models_to_each_roster_and_takes_parameters(fleet, council, repo):
    fleet.models.update(a=says('{"result": "go"}'), b=says('{"result": "go"}'))
    phases = [{"id": "x", "strategy": "fanout", "roster": "review"}, {"id": "y", "strategy": "magi"}]
    text = json.dumps({"name": "\N{ROCKET}", "phases": phases}, indent="\t")
    write(repo, {".council/flows/mine.flow.json": text})
    command = ("flow", "mine", "Do it.", "-m", "openai/a", "-m", "openai/b")
    job = council(*command, "--param", "y.reflect=false", "--json").json
    dealt = {leg["id"]: leg["attempts"][0]["model"][-1] for leg in job["legs"]}
    assert "".join(dealt[leg] for leg in sorted(dealt)) == "abaab"
    assert "needs 5 children" in council(*command, "--max-children", "4", expect=1).err
    assert "which phase" in council(*command, "--param", "reflect=false", expect=1).err
    assert "Did you mean 'mine'" in council("flow", "mien", "Do it.", expect=1).err


def test_a_preset_runs_by_name_or_file_and_flags_outrank_it(fleet, council, repo, council_home):
    fleet.models.update(a=says('{"result": "go"}'))
    preset = {"strategy": "council-rounds", "roster": "review", "params": {"bestOf": 3}}
    write(council_home, {"presets/strict.preset.json": json.dumps(preset)})
    job = council("run", "strict", "Go?", "-m", "openai/a", "--json").json
    assert (job["strategy"], job["vote"]["tally"]) == ("council-rounds", {"go": 3})
    smaller = ("run", council_home / "presets/strict.preset.json", "Go?", "-m", "openai/a", "--team", "build")
    assert "strict.preset.json:1: best_of: 3 cannot agree" in council(*smaller, expect=1).err
    assert council(*smaller, "--param", "best_of=2", "--json").json["vote"]["tally"] == {"go": 2}
    write(repo, {".council/presets/strict.yaml": "strategy: fanout\n"})
    assert council("run", "strict", "Go?", "-m", "openai/a", "--json").json["strategy"] == "fanout"


def test_the_judge_flag_outranks_a_presets_judge(fleet, council, repo):
    write(repo, {"p.yaml": "{strategy: judge, roster: build, params: {judge: openai/own}}"})
    command = ("run", "p.yaml", "Go?", "-m", "openai/a", "--dry-run")
    assert "openai/own" in council(*command).err
    assert "openai/own" not in council(*command, "--judge", "openai/flag").err


def test_every_strategy_is_listed_with_typed_parameters(council):
    listed = {each["name"]: each for each in council("strategies", "--json").json}
    assert listed.keys() == installed().keys()
    assert "score" not in listed, "`council run` would refuse it"
    assert all(each["description"] for entry in listed.values() for each in (entry, *entry["params"]))
    reflect, aggregate = listed["magi"]["params"]
    assert (reflect["type"], reflect["default"], aggregate["type"]) == ("boolean", True, "majority|unanimity")
    assert "default majority" in council("strategies").out.decode()


@pytest.mark.parametrize(
    ("other", "code"), [("judge", "runs"), ("pipeline", "always"), ("compete", "always")]
)
def test_a_phase_that_only_runs_commands_makes_its_flow_need_a_repository(tmp_path, monkeypatch, other, code):
    plugins = {"probe": replace(find("judge"), code="runs")}
    monkeypatch.setattr("council.submit.presets.find", lambda name: plugins.get(name) or find(name))
    write(tmp_path, {"f.yaml": f"phases: [{{id: a, strategy: probe}}, {{id: b, strategy: {other}}}]"})
    assert FlowRecipe.read("flow", {"flow": "f.yaml"}, tmp_path, None).strategy.code == code
