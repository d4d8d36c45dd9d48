import asyncio
import json
from random import Random

import pytest

from council.records.ballot import Candidate
from council.records.project import CommandResult, Snapshot
from council.records.review import Change, ChangedFile, Finding, Reproduction
from strategies.judging.arbiter import BallotTooLong
from strategies.judging.ballot import Entry
from strategies.judging.verdict import NoVerdict
from strategies.reviewing import ballot
from strategies.reviewing.arbiter import ReviewArbiter
from strategies.reviewing.findings import distinct
from tests.support.provider import _CANDIDATE


def finding(issue, leg, line=5):
    return Finding(id="", file="a.py", line=line, severity="minor", issue=issue, found_by=(leg,), count=1)


@pytest.mark.parametrize(
    ("other", "line", "is_same"),
    [
        ("the fee gets added twice", 5, True),
        ("Fee added twice here!", 7, True),
        ("The fee is added twice, and the total is 12.", 5, True),
        ("The fee is added twice.", 50, False),
        ("The tax is added twice.", 5, False),
        ("The fee isn't added twice.", 5, False),
        ("The fee is added.", 5, False),
        ("The card fee is added twice.", 5, False),
        ("Twice, the fee is added.", 5, False),
        ("It leaks a socket.", 5, False),
    ],
)
def test_only_what_is_plainly_the_same_is_merged(other, line, is_same):
    found = distinct([finding("The fee is added twice.", "one"), finding(other, "two", line)])
    assert [each.count for each in found] == ([2] if is_same else [1, 1])


def test_a_member_counts_once_and_its_neighbouring_findings_stay_apart():
    said = [("one", 5), ("one", 5), ("one", 6), ("two", 5), ("two", 6)]
    found = distinct([finding("Unused variable.", leg, line) for leg, line in said])
    assert [(each.line, each.count) for each in found] == [(5, 2), (6, 2)]
    assert len(distinct([finding(f"It may be None{more}.", "one") for more in ("", " after a retry")])) == 2


@pytest.mark.parametrize(
    ("on_change", "on_base", "reproduced", "is_a_check"),
    [
        ((1, "wrong"), (0, ""), True, True),
        ((1, "wrong"), (1, "no such function"), False, True),
        ((1, "wrong at 0x7f3a in 0.2s"), (1, "wrong at 0x7e1b in 0.31s"), False, False),
        ((0, ""), (1, "wrong"), False, False),
        ((1, "wrong"), None, False, False),
    ],
)
def test_what_a_commands_two_results_show(on_change, on_base, reproduced, is_a_check):
    change, base = (
        each and CommandResult(exit_code=each[0], output=each[1]) for each in (on_change, on_base)
    )
    run = Reproduction(command="check", on_change=change, on_base=base)
    assert (run.reproduced, run.tells_apart) == (reproduced, is_a_check)


ORDER = [Entry(Candidate(leg=leg)) for leg in ("finding-2", "finding-1")]


@pytest.mark.parametrize(
    "reply",
    [
        '{"winner": "A"}',
        '{"upheld": null}',
        '{"upheld": "A"}',
        '{"upheld": ["C"]}',
        '{"upheld": [1]}',
        '{"upheld": ["A"]} or {"upheld": []}',
    ],
)
def test_an_unclear_ruling_is_none(reply):
    with pytest.raises(NoVerdict):
        ballot.read(reply, ORDER, [])


def test_a_ruling_is_unmasked_and_its_extras_are_optional():
    reply = 'So:\n```json\n{"reason": "Candidate B holds.", "upheld": ["b"], "same": 3, "reasons": []}\n```'
    judgment = ballot.read(reply, ORDER, [])
    assert (judgment.upheld, judgment.reason) == (("finding-1",), "finding-1 holds.")


def test_many_findings_are_all_judged_by_a_model_smaller_than_was_said():
    diff = "diff --git a/a.py b/a.py\n@@ -0,0 +1,9000 @@\n" + "".join(f"+line {n}\n" for n in range(1, 9001))
    files = (ChangedFile(path="a.py", status="added", diff=diff),)
    change = Change(base_name="main", base=Snapshot(commit="", packs=()), files=files)
    findings = [Candidate(leg=str(n), text=f"is {n % 3 == 0}", place=("a.py", 8000 + n)) for n in range(45)]

    async def judge(reading):
        if len(reading.prompt) > 20_000:
            raise BallotTooLong
        assert "+line 8020\n" in reading.prompt
        upheld = [label for label, text in _CANDIDATE.findall(reading.prompt) if "is True" in text]
        return json.dumps({"upheld": upheld})

    verdict = asyncio.run(
        ReviewArbiter(judge, "Review.", 0, 128_000, None, change=change).decide(findings, Random(1))
    )
    assert sorted(map(int, verdict.finalists)) == list(range(0, 45, 3))
