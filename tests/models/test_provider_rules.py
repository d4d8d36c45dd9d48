"""The scripted provider does refuse, so that the tests which it lets through show something."""

import pytest

from tests.support.provider import Request
from tests.support.rules import broken_rule

USER = {"role": "user", "content": "Hi."}
CALL = {"role": "assistant", "tool_calls": [{"id": "a"}]}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "out"}
SIGNED = [{"type": "thinking", "signature": "for another prefix"}, {"type": "text", "text": "Hi."}]


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("chat/completions", {"messages": [USER, RESULT]}, "answers no call"),
        ("chat/completions", {"messages": [USER, CALL, USER]}, "has no result"),
        ("chat/completions", {"messages": [USER, CALL, RESULT, USER]}, "after role 'tool'"),
        ("chat/completions", {"messages": [USER, {"role": "assistant"}, USER]}, "must have content"),
        ("chat/completions", {"model": "gpt-6-luna", "tools": [{"function": {}}]}, "/v1/responses"),
        ("responses", {"input": [USER, {"type": "function_call", "call_id": "a"}]}, "has no result"),
        ("messages", {"thinking": {"type": "disabled"}}, "not supported"),
        ("messages", {"messages": [USER, {"role": "assistant", "content": SIGNED}, USER]}, "is bound to"),
    ],
)
def test_a_request_that_breaks_a_rule_is_refused(path, body, words):
    assert words in broken_rule(Request(f"/v1/{path}", {}, {"model": "claude-sonnet-5-5"} | body))
