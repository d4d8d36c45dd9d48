"""How many tokens a request's input can take, known without the model's tokenizer.

No token is shorter than a byte, so bytes bound whatever the provider has not counted yet.
Images and PDFs are bounded by their pixels and pages instead.
"""

import json
from collections.abc import Sequence
from itertools import takewhile

from council.records.transcript import Step
from council.routing.media import Tokens, tokens_of
from workers.models.interface import Input, ToolSpec

# What chat templates add. Anthropic's hidden preamble for tools is the largest of them.
REQUEST_FRAMING = 128
TOOLS_FRAMING = 512
ITEM_FRAMING = 16

TYPICAL_BYTES_PER_TOKEN = 3
CACHE_MEMORY = 4
_TYPICAL_REPLY_TOKENS = 1000


def input_size(steps: Sequence[Step], tools: Sequence[ToolSpec], model: str = "") -> Input:
    """The size of the next request. `tools` are those that the latest reply's count does not cover."""
    counted, uncounted = _measure(steps, tools)
    # The best of the latest few, since a cache may miss now and then.
    cached = max([step.cached_tokens for step in steps if step.input_tokens][-CACHE_MEMORY:], default=0)
    media = _uncounted_media(steps, model)
    likely = max(0, counted - cached) + uncounted // TYPICAL_BYTES_PER_TOKEN + media.likely
    return Input(counted + uncounted + media.bound, likely)


def growth(steps: Sequence[Step]) -> tuple[int, int]:
    """Tokens that a further turn may add to the input, and that its reply may take, going by the latest."""
    replies = [step.output_tokens or 0 for step in steps if step.role == "assistant"][-3:]
    results = [_step_bytes(step) for step in steps if step.role == "tool"][-3:]
    return max(results, default=0) // TYPICAL_BYTES_PER_TOKEN, max([_TYPICAL_REPLY_TOKENS, *replies])


def input_estimate(steps: Sequence[Step], tools: Sequence[ToolSpec]) -> int:
    """The input's likely tokens: good enough to judge the room in a context, but never to guard a budget."""
    counted, uncounted = _measure(steps, tools)
    return counted + uncounted // TYPICAL_BYTES_PER_TOKEN + _uncounted_media(steps, "").likely


def json_bytes(value: object) -> int:
    return _bytes(json.dumps(value, ensure_ascii=False))


def _measure(steps: Sequence[Step], tools: Sequence[ToolSpec]) -> tuple[int, int]:
    """Tokens that the provider has counted, and bytes that it has not."""
    counted, uncounted = 0, REQUEST_FRAMING + _tools_bytes(tools)
    for step in reversed(steps):
        uncounted += _step_bytes(step)
        if step.native is not None:
            # Thinking goes back as a summary or a signature, but is charged at its full length.
            counted += step.output_tokens or json_bytes(step.native)
        if step.input_tokens is not None:
            return counted + step.input_tokens, uncounted
    return counted, uncounted


def _uncounted_media(steps: Sequence[Step], model: str) -> Tokens:
    latest = takewhile(lambda step: step.input_tokens is None, reversed(steps))
    return tokens_of((each for step in latest for each in step.media), model)


def _step_bytes(step: Step) -> int:
    # A tool step names its call, and does not repeat the arguments.
    calls = [c.id + c.name + (c.arguments if step.role == "assistant" else "") for c in step.calls]
    return sum(ITEM_FRAMING + _bytes(item) for item in (step.text, *calls))


def _tools_bytes(tools: Sequence[ToolSpec]) -> int:
    if not tools:
        return 0
    return TOOLS_FRAMING + sum(ITEM_FRAMING + json_bytes(vars(tool)) for tool in tools)


def _bytes(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))
