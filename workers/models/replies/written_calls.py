"""Finds the tool calls that a model wrote as text, because its server did not parse them."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from workers.models.interface import ToolSpec
from workers.models.replies.reasoning import CODE

# Marks that stand around calls and say nothing themselves. DeepSeek's bars and spaces are not ASCII.
_WRAPPER = (
    r"</?(?:\w+:)?(?:tool_calls?|function_calls?|tools|TOOLCALL)>|\[TOOL_CALLS\]|\[(?:END_)?TOOL_REQUEST\]"
    r"|<[|\uff5c](?:tool[_▁]calls?(?:_section)?(?:[_▁](?:begin|start|end))?|python_tag|eom_id|call)[|\uff5c]>"
    r"|<\|start\|>assistant"
)
# What stands between a tool's name and its arguments in JSON.
_NAME_THEN_JSON = (
    r"<function=(?P<llama>[\w.-]+)>"
    r"|<\|channel\|>\w+ to=functions\.(?P<harmony>[\w.-]+)[^{]{0,60}<\|message\|>"
    r"|functions\.(?P<kimi>[\w.-]+):\d+\s*<\|tool_call_argument_begin\|>"
    r"|function<\uff5ctool▁sep\uff5c>(?P<deepseek>[\w.-]+)"
    r"|(?P<plain>[\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|<\uff5ctool▁sep\uff5c>)?"
)
_FIRST_MARK = re.compile(
    rf"{CODE}|(?P<mark>{_WRAPPER}|<function=|<invoke name=|<\|channel\|>\w+ to=)", re.DOTALL
)
_BETWEEN = re.compile(rf"(?:{_WRAPPER}|</function>|```(?:json|tool_call|tool_code|xml)?|[\s,;])*")
_NAMED = re.compile(rf"(?:{_NAME_THEN_JSON})\s*(?:```json\s*)?(?=\{{)")
_TAGGED = re.compile(
    r"""(?:<function=|<invoke\ name="|(?<=<tool_call>))(?P<name>[\w.-]+)"?>?\s*
    (?P<body>(?:<(?:parameter|arg_key)\b.*?)??)(?:</function>|</invoke>|</tool_call>)""",
    re.DOTALL | re.VERBOSE,
)
_PARAMETER = re.compile(
    r"""(?:<parameter=|<parameter\ name="|<arg_key>)([\w.-]+)(?:"?>|</arg_key>\s*<arg_value>)
    \n?(.*?)\n?(?:</parameter>|</arg_value>|\Z)""",
    re.DOTALL | re.VERBOSE,
)
_BROKEN_JSON = re.compile(r'\{\s*"name":\s*"([\w.-]+)",\s*"arguments":\s*(.*?)\}?\s*</tool_call>', re.DOTALL)
_INTRODUCES_EXAMPLE = re.compile(
    r"(like this|like so|looks? like|for example|an example|for instance|e\.g\.|such as)\W*\Z", re.IGNORECASE
)
_ARGUMENTS = ("arguments", "parameters", "args", "input")
_JSON = json.JSONDecoder(strict=False)  # Models put real line breaks in strings.


class WrittenCall(NamedTuple):
    """A tool call that was found in a reply's text."""

    name: str
    arguments: str


_Schemas = dict[str, dict[str, Any]]
_Found = tuple[list[WrittenCall], int]
"""The calls at one place in the text, if any, and where they end."""


def written_calls(text: str, tools: Sequence[ToolSpec]) -> tuple[str, list[WrittenCall]]:
    """The reply's own words and its calls. With no calls, the words are the whole text.

    Calls open the reply or close it, and name only tools on offer. Anything else is talk about calls.
    """
    schemas = {tool.name: tool.parameters for tool in tools}
    mark = next((found for found in _FIRST_MARK.finditer(text) if found["mark"]), None)
    for start in (0, mark.start()) if mark else (0,):
        calls, end = _calls_from(text, start, schemas)
        is_marked = mark is not None and not text[start : mark.start()].strip()
        is_offered = calls and all(call.name in schemas for call in calls)
        if is_offered and _stands_apart(text, start, end, is_marked=is_marked):
            return (text[:start] + text[end:]).strip(), calls
    return text, []


def _stands_apart(text: str, start: int, end: int, *, is_marked: bool) -> bool:
    """Whether the calls between these places are made, rather than shown."""
    before, is_last = text[:start], end == len(text)
    if not before.strip():
        return is_last or (is_marked and text[:end].endswith("\n"))
    is_in_sentence = before.endswith(" ") and before.rstrip(" ")[-1] not in "\n.!:"
    is_example = _INTRODUCES_EXAMPLE.search(before[-40:]) or re.search(_WRAPPER, before)
    return is_last and not is_in_sentence and not is_example


def _calls_from(text: str, at: int, schemas: _Schemas) -> _Found:
    readers: list[Callable[[str, int, _Schemas], _Found]] = [_json, _named, _tagged, _python]
    calls: list[WrittenCall] = []
    while True:
        between = _BETWEEN.match(text, at)
        at = between.end() if between else at
        found = next((each for read in readers if (each := read(text, at, schemas))[0]), None)
        if not found:
            return calls, at
        calls, at = calls + found[0], found[1]


def _json(text: str, at: int, _: _Schemas) -> _Found:
    """Hermes and Llama: `{"name": …, "arguments": …}`. Mistral: a list of them."""
    try:
        value, end = _JSON.raw_decode(text, at)
        if isinstance(value, dict):
            value = value.get("tool_calls", [value])
        return [_call(item.get("function", item)) for item in value], end
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        # Still a call, so that the model is told what is wrong with it.
        broken = _BROKEN_JSON.match(text, at)
        return ([WrittenCall(broken[1], broken[2])], broken.end()) if broken else ([], at)


def _call(item: dict[str, Any]) -> WrittenCall:
    [field] = item.keys() - {"name", "id", "type"}
    if field not in _ARGUMENTS or not isinstance(item["name"], str):
        raise ValueError("other JSON that has a name")
    return WrittenCall(item["name"], item[field] if isinstance(item[field], str) else _dumps(item[field]))


def _named(text: str, at: int, _: _Schemas) -> _Found:
    """Mistral, Llama, DeepSeek, Kimi and gpt-oss: the name, then the arguments in JSON."""
    if not (head := _NAMED.match(text, at)):
        return [], at
    try:
        arguments, end = _JSON.raw_decode(text, head.end())
    except (ValueError, RecursionError):
        return [], at
    return [WrittenCall(next(filter(None, head.groups())), _dumps(arguments))], end


def _tagged(text: str, at: int, schemas: _Schemas) -> _Found:
    """Qwen, GLM and MiniMax: a tag for each argument."""
    if not (call := _TAGGED.match(text, at)):
        return [], at
    properties = schemas.get(call["name"], {}).get("properties", {})
    arguments = {
        name: _typed(value, properties.get(name)) for name, value in _PARAMETER.findall(call["body"])
    }
    return [WrittenCall(call["name"], _dumps(arguments))], call.end()


def _typed(value: str, schema: object) -> object:
    """An argument that was written as text between tags, as the type that the tool's schema gives it."""
    choices = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    if not choices or any(isinstance(each, dict) and "string" in each.get("type", "") for each in choices):
        return value
    try:
        return json.loads(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return value


def _python(text: str, at: int, _: _Schemas) -> _Found:
    """Llama: `[read(path="a.py")]`."""
    if not re.match(r"\[\w+\(", text[at:]):
        return [], at
    end = text.rfind(")]") + 2
    try:
        listed: Any = ast.parse(text[at:end], mode="eval").body
        calls = [
            WrittenCall(call.func.id, _dumps({k.arg: ast.literal_eval(k.value) for k in call.keywords}))
            for call in listed.elts
        ]
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError):
        return [], at
    return ([], at) if any(call.args for call in listed.elts) else (calls, end)


def _dumps(arguments: object) -> str:
    return json.dumps(arguments, ensure_ascii=False)
