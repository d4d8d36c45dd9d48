"""A leg's digest covers its data, and none of council's wording."""

import pytest

from council.records.ballot import Candidate
from council.records.leg import LegRequest
from council.records.project import Patch
from council.records.roster import TOOLS, Member

MEMBER = Member(agent="operator", prompt="Fix things.", name="operator-1", model="openai/a")
CANDIDATE = Candidate(leg="a", text="Yes.", facts=("It passed.",), findings={"verified": True})
REQUEST = LegRequest(
    id="leg",
    kind="member",
    member=MEMBER,
    instruction="Do it.",
    shown={"a draft": "Text.", "findings": "It failed."},
    commentary=("findings",),
    contract={"type": "object", "properties": {"description": {"description": "Say why."}}},
    candidates=(CANDIDATE,),
)


def changed(record, **fields):
    return record.model_copy(update=fields)


def test_the_rule_is_frozen():
    """If this fails, stored jobs would pay again. Restore the rule, or raise the format."""
    assert REQUEST.digest == "656f69e589a198bbdff5690773e15c4073baf94de4a86d5cfca6bcab0cc41a2b"


@pytest.mark.parametrize(
    "fields",
    [
        {"instruction": "Please do it."},
        {"member": changed(MEMBER, prompt="Mend things.")},
        {"member": changed(MEMBER, tools=(*TOOLS, "browse"))},
        {"shown": {"the draft": "Text.", "notes": "It did not pass."}, "commentary": ("notes",)},
        {"contract": {"type": "object", "properties": {"description": {"description": "Give a reason."}}}},
        {"candidates": (changed(CANDIDATE, facts=("The command passed.",)),)},
    ],
    ids=["instruction", "prompt", "new tool", "titles and commentary", "schema's prose", "facts"],
)
def test_rewording_or_a_new_tool_leaves_it_alone(fields):
    assert changed(REQUEST, **fields).digest == REQUEST.digest


@pytest.mark.parametrize(
    "fields",
    [
        {"task": "Another."},
        {"tree": Patch(text="diff")},
        {"member": changed(MEMBER, model="openai/b")},
        {"member": MEMBER.read_only()},
        {"shown": {"a draft": "Other text.", "findings": "It failed."}},
        {"contract": {"type": "object", "properties": {}}},
        {"candidates": (changed(CANDIDATE, findings={"verified": False}),)},
    ],
    ids=["task", "tree", "model", "read-only", "shown", "schema", "findings"],
)
def test_other_data_changes_it(fields):
    assert changed(REQUEST, **fields).digest != REQUEST.digest


def test_a_request_of_format_1_is_known_by_its_data_even_after_a_tool_is_added():
    stored = changed(REQUEST, format=1, commentary=(), candidates=(changed(CANDIDATE, findings={}),))
    today = changed(REQUEST, member=changed(MEMBER, tools=(*TOOLS, "browse")))
    assert today.repeats(stored)
    assert not changed(today, task="Another.").repeats(stored)
