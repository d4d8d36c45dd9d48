import json

import pytest
from jsonschema import Draft202012Validator

from council.config.rosters import Rosters
from council.errors import CouncilError

FINDING = {
    "name": "finding",
    "fields": {
        "proof": {"type": "string", "required": True, "minLength": 3},
        "level": {"type": "enum", "values": ["low", "no"]},
        "confidence": {"type": "number", "min": 0, "max": 1},
    },
}


@pytest.mark.parametrize(
    ("reply", "fits"),
    [
        ({"proof": "abc", "level": "no", "confidence": 1, "more": 2}, True),
        ({"proof": "abc", "level": None, "confidence": None}, True),
        ({}, False),
        ({"proof": None}, False),
        ({"proof": "ab"}, False),
        ({"proof": "abc", "level": "high"}, False),
        ({"proof": "abc", "confidence": 1.5}, False),
    ],
)
def test_a_named_contract_checks_each_rule(project, write, reply, fits):
    write(project / ".council/contracts/finding.contract.json", json.dumps(FINDING, indent="\t"))
    assert Draft202012Validator(Rosters(project).contract("finding", "test")).is_valid(reply) is fits


def test_a_schema_keeps_its_values_wherever_it_is_given(project, council_home, write):
    schema = {
        "properties": {"a": {"enum": ["1", 1, 1e-07, True, None, "", " x ", "😀"]}, "b": {"$ref": "#"}},
        "additionalProperties": False,
    }
    write(council_home / "contracts/mine.json", "\ufeff" + json.dumps(schema, indent=2).replace("\n", "\r\n"))
    write(project / "shapes/s.yaml", json.dumps(schema))
    write(project / ".council/agents/strict.md", "---\noutputContract: mine\n---\nBe exact.")
    members = ["strict", *({"agent": "scout", "contract": each} for each in ("shapes/s.yaml", schema))]
    write(project / "teams.yaml", f"t: {json.dumps(members)}")
    assert [json.dumps(each.contract) for each in Rosters(project).team("t")] == [json.dumps(schema)] * 3


@pytest.mark.parametrize(
    ("second_line", "said"),
    [
        ('"type": "strng"', "not a valid JSON Schema"),
        ('"pattern": "("', "regex"),
        ('"$ref": "https://example.invalid/s.json"', "nothing is fetched"),
        ('"$ref": "#/$defs/gone"', "leads to no schema"),
        ('"$ref": "#/title"', "leads to no schema"),
        ('"$defs": {"a": {"allOf": [{"$ref": "#/$defs/a"}]}}, "type": "object"', "back to itself"),
        ('"type": "object", "requried": ["a"]', "Did you mean 'required'"),
        ('"type": "object", "$schema": "mine"', "no known draft"),
        ('"type": "object" // note', "not valid JSON"),
        ('"title": "again"', "already given"),
    ],
)
def test_a_bad_schema_is_refused_with_its_line(project, write, second_line, said):
    write(project / ".council/contracts/c.json", f'{{"title": "t",\n{second_line}}}')
    with pytest.raises(CouncilError, match=rf"c\.json:2: .*{said}"):
        Rosters(project).contract("c", "test")


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ("{type: strng}", "Did you mean 'string'"),
        ("{type: enum}", "list what is allowed"),
        ("{type: string, min: 1}", "does not apply"),
        ("{type: number, min: 2, max: 1}", "no reply could fit"),
        ("{type: number, max: .inf}", "finite"),
        ("{type: string, required: maybe}", "true or false"),
        ("", "needs a type"),
    ],
)
def test_a_bad_field_is_refused_with_its_line(project, write, field, said):
    write(project / ".council/contracts/c.yaml", f"fields:\n  a: {field}")
    with pytest.raises(CouncilError, match=rf"c\.yaml:2: .*{said}"):
        Rosters(project).contract("c", "test")


def test_a_contract_that_checks_nothing_is_refused():
    with pytest.raises(CouncilError, match="accept any reply"):
        Rosters(None).contract({"name": "x", "feilds": {}}, "test")


def test_a_repository_names_no_contract_outside_itself(project, write):
    write(project.parent / "outside.json", '{"type": "object"}')
    write(project / "teams.yaml", "t: {agent: scout, contract: ../outside.json}")
    with pytest.raises(CouncilError, match="outside the files"):
        Rosters(project).team("t")
