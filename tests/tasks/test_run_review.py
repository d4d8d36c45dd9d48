import json

import pytest

from strategies.tasks.review import read_review

BLOCKER = {"file": "a.py", "line": 3, "issue": "Off by one", "consequence": "A row is lost"}


def reply(verdict="pass", blockers=(), **more):
    return json.dumps({"verdict": verdict, "blockers": blockers, "notes": "See ```x```."} | more)


@pytest.mark.parametrize("wrapping", ["{}", "\n{}\n", "```json\n{}\n```", "```\r\n{}\r\n```\n"])
def test_a_verdict_is_read_bare_or_fenced(wrapping):
    assert read_review("leg", wrapping.format(reply())).verdict == "pass"
    failed = read_review("leg", wrapping.format(reply("fail", [BLOCKER])))
    assert (failed.verdict, failed.malformed, dict(failed.blockers[0])) == ("fail", False, BLOCKER)


def test_anything_else_is_a_failed_review():
    fenced = f"```json\n{reply()}\n```"
    for text in [
        *("", "Looks great: pass!", '"pass"', f"[{reply()}]", "[" * 100_000, '{"verdict": "pass"}'),
        *(f"I would say {reply()}", f"{fenced}\nBut it is broken.", f"{fenced}\n{fenced}", reply() * 2),
        *(reply("pass", [BLOCKER]), reply("fail"), reply("PASS"), reply(True), reply(blockers=None)),
        *(reply("fail", ["bad"]), reply("fail", [BLOCKER | {"issue": " "}]), reply(blocking="yes")),
        '{"verdict": "fail", "verdict": "pass", "blockers": []}',
    ]:
        review = read_review("leg", text)
        assert (review.verdict, review.malformed) == ("fail", True), text[:80]
