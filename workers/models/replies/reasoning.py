"""Takes out the reasoning that a server has left in a reply's text.

A reply may also be about these tags, so a tag counts only where a chat template would put it.
"""

import re

CODE = r"```.*?(?:```|\Z)|`[^`\n]+`"
"""A fenced block or a span in backticks, whose contents are only quoted."""

_BRACKETS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant",
}
_OPENING = "|".join(map(re.escape, _BRACKETS))
_CLOSING = "|".join(map(re.escape, _BRACKETS.values()))
_LEADING = re.compile(rf"\s*({_OPENING})")
_FIRST_TAG = re.compile(rf"{CODE}|(?P<opening>{_OPENING})|(?P<closing>{_CLOSING})", re.DOTALL)
_ON_ITS_OWN_LINES = re.compile(
    rf"(?P<kept>{CODE}|:\s*(?:{_OPENING}))"
    rf"|^(?:{_OPENING})(?:(?!{_OPENING}|{_CLOSING}).)*(?:{_CLOSING})[ \t]*$\s*",
    re.DOTALL | re.MULTILINE,
)
_SENTENCE_GOES_ON = re.compile(r"""[.,;:?!)'"”\u2019]| +[a-z(]""")
_FINAL_CHANNEL = re.compile(r"\A<\|channel\|>final<\|message\|>|<\|return\|>\Z")


def without_reasoning(text: str) -> str:
    text = _after_lone_closing(text)
    while opened := _LEADING.match(text):
        inside, closed, after = text[opened.end() :].partition(_BRACKETS[opened[1]])
        if _SENTENCE_GOES_ON.match(inside) and (not closed or _SENTENCE_GOES_ON.match(after)):
            break
        text = after.lstrip()
    text = _ON_ITS_OWN_LINES.sub(lambda match: match["kept"] or "", text)
    return _FINAL_CHANNEL.sub("", text)


def _after_lone_closing(text: str) -> str:
    """The text after a closing tag that nothing opened. Some chat templates write the opening themselves."""
    for tag in _FIRST_TAG.finditer(text):
        if tag["opening"]:
            break
        if tag["closing"] and _closes(text[: tag.start()], text[tag.end() :]):
            return text[tag.end() :].lstrip()
    return text


def _closes(before: str, after: str) -> bool:
    """Whether the tag between these stands apart from any sentence, rather than being a word in one."""
    if _SENTENCE_GOES_ON.match(after) or before.rstrip().endswith(":"):
        return False
    ends_sentence = before.rstrip(" \t")[-1:] in ("", *"\n.?!…。")
    return ends_sentence or not before[-1].isspace() or after.startswith("\n\n")
