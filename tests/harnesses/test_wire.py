import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council.records.usage import Usage
from tests.support.provider import Request, says
from tests.support.wires import in_its_api
from workers.harnesses.proxy.replies import ReplyReader
from workers.harnesses.proxy.requests import IMAGE_TOKENS, InputBounds, Refused, asked_cap, check, outgoing

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "x", "message", "response.completed"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["type", "usage", "choices", "message", "response", "content", "input_tokens"]),
            inner,
        )
    ),
)


def user(content):
    return {"role": "user", "content": content}


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"previous_response_id": "resp_1"}, "previous_response_id"),
        ({"n": 2}, "`n`"),
        ({"web_search_options": {}}, "web_search_options"),
        ({"service_tier": "priority"}, "service_tier"),
        ({"models": ["dearer"]}, "models"),
        ({"tools": [{"type": "web_search_20250305"}]}, "web_search_20250305"),
        ({"input": [{"type": "item_reference", "id": "1"}]}, "item_reference"),
        ({"input": [{"type": "reasoning", "id": "1"}]}, "reasoning"),
        ({"messages": [user([{"type": "tool_result", "content": [{"type": "document"}]}])]}, "document"),
    ],
)
def test_a_request_without_a_bound_is_refused(body, named):
    with pytest.raises(Refused, match=named):
        check(body)


def test_the_model_and_the_cap_are_the_legs_whatever_the_agent_asks():
    call = {"role": "assistant", "content": [{"type": "tool_use", "input": {"type": "file"}}]}
    asked = {"model": "dear", "n": 1, "stream": True, "max_completion_tokens": 9000, "messages": [call]}
    check(asked)
    assert (asked_cap(asked), asked_cap({"max_tokens": -1})) == (9000, None)

    chat = outgoing("chat", asked, "cheap", "low", 300, newer_cap=False)
    assert (chat["model"], chat["max_tokens"], chat["reasoning_effort"]) == ("cheap", 300, "low")
    assert "max_completion_tokens" not in chat
    assert chat["stream_options"] == {"include_usage": True}
    assert outgoing("responses", {}, "m", None, 300, newer_cap=True) == {
        "model": "m",
        "max_output_tokens": 300,
        "store": False,
    }
    thinker = {"thinking": {"type": "enabled", "budget_tokens": 31_999}}
    sent = [outgoing("messages", thinker, "m", None, cap, newer_cap=False)["thinking"] for cap in (2000, 300)]
    assert sent == [{"type": "enabled", "budget_tokens": 1999}, {"type": "disabled"}]


def test_only_an_unchanged_beginning_is_taken_at_the_providers_count():
    bounds, long = InputBounds(), {"type": "text", "text": "é" * 5000}
    bound, digest = bounds.measure({"messages": [user([long | {"cache_control": {"type": "ephemeral"}}])]})
    assert bound > 10_000
    bounds.remember(digest, 3000, 50)

    longer = [user([long]), user("x" * 100)]
    assert 3150 < bounds.measure({"messages": longer})[0] < 3300
    assert bounds.measure({"messages": longer, "system": "new"})[0] > 10_000
    assert bounds.measure({"messages": [user([{"type": "image_url"}])]})[0] > IMAGE_TOKENS


def read(api, events):
    reading = ReplyReader(api)
    for event in events:
        reading.take(json.dumps(event).encode())
    return reading


@pytest.mark.parametrize("api", ["responses", "messages"])
def test_usage_is_read_from_a_stream_only_once_it_is_final(api):
    request = Request(f"/v1/{api}", {}, {"model": "m", "messages": [user("x" * 400)]})
    events = in_its_api(says("hello", cached_tokens=60))(request).events
    usage = Usage(input=request.input_tokens - 60, output=10, cache_read=60, requests=1)
    assert (read(api, events).text, read(api, events).usage) == ("hello", usage)
    assert read(api, events[:-2]).usage is None


def test_usage_is_read_from_whole_replies():
    counts = {"input_tokens": 5, "output_tokens": 7}
    text = [{"type": "text", "text": "hello"}]
    message = {"type": "message", "content": text, "usage": counts | {"cache_creation_input_tokens": 9}}
    assert read("messages", [message]).usage == Usage(input=5, output=7, cache_write=9, requests=1)
    response = read("responses", [{"output": [message], "usage": counts}])
    assert (response.text, response.usage) == ("hello", Usage(input=5, output=7, requests=1))


@settings(max_examples=30)
@given(st.sampled_from(["chat", "responses", "messages"]), st.lists(JSON, max_size=3))
def test_a_reply_that_makes_no_sense_is_never_free(api, events):
    assert read(api, events).usage is None
