"""A member's allow and deny lists, held against every command that a line of bash would run."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile

from tree_sitter import Node

from council.bash import COMMANDS, SHELLS, WRAPPERS, Words, inline_script, parse, program_of, walk, words_of
from council.records.roster import BashRules
from workers.agent.tool import ToolError

_MOST_NESTING = 8
_MOST_WRAPPED_WORDS = 200
_SUBSTITUTION = re.compile(rb"(?<!\\)(?:\\\\)*(?:`|\$\()")


def check_command(line: str, rules: BashRules, depth: int = 0) -> None:
    """Raise `ToolError` unless the rules permit every command in the line."""
    root = parse(line)
    # Unlike bash, the parser takes a continued line for the end of a word.
    if root.has_error or depth > _MOST_NESTING or re.search(r"\S\\\n\S", line):
        raise _unreadable()
    for words in _commands(root):
        shown = " ".join(word or "..." for word in words)[:200]
        if words[0] is None:
            raise _unreadable()
        if rules.allow is not None and not any(_allows(rule, words) for rule in rules.allow):
            allowed = ", ".join(rules.allow) or "nothing"
            raise ToolError(f"Nothing was run: `{shown}` is not allowed. You may run: {allowed}.")
        for inner in _unwrapped(words):
            if rule := next((rule for rule in rules.deny if _denies(rule, inner)), None):
                raise ToolError(f"Nothing was run: `{shown}` is denied by the rule `{rule}`.")
            if script := _script(inner):
                check_command(script, rules, depth + 1)


def _commands(root: Node) -> Iterator[Words]:
    for node in walk(root):
        if _hides_a_command(node) or _hides_arguments(node):
            raise _unreadable()
        if node.type in COMMANDS:
            yield words_of(node)


def _hides_a_command(node: Node) -> bool:
    """Whether it holds a substitution that the parser took for plain text."""
    text = node.text or b""
    if node.type == "command_substitution":
        return text.startswith(b"`") and b"\\`" in text
    if node.type == "heredoc_redirect":
        parts = {each.type: each for each in node.children}
        if re.search(rb"""['"\\]""", parts["heredoc_start"].text or b"") or "heredoc_body" not in parts:
            return False
        body = parts["heredoc_body"]
        parsed = [each.text or b"" for each in body.children if each.type != "heredoc_content"]
        return len(_SUBSTITUTION.findall(body.text or b"")) > len(_SUBSTITUTION.findall(b" ".join(parsed)))
    return node.type in ("word", "string_content", "regex") and bool(_SUBSTITUTION.search(text))


def _hides_arguments(node: Node) -> bool:
    """Whether the parser gave a redirection words that bash would give to the command."""
    return node.type.endswith("_redirect") and (
        len(node.children_by_field_name("destination")) > 1 or bool(node.children_by_field_name("argument"))
    )


def _unwrapped(words: Words) -> list[Words]:
    """The commands that these words may run. After a wrapper, any word may begin one."""
    if program_of(words) not in WRAPPERS:
        return [words]
    if len(words) > _MOST_WRAPPED_WORDS:
        raise _unreadable()
    return [words[start:] for start, word in enumerate(words) if word]


def _script(words: Words) -> str | None:
    """The text that this command would run as bash."""
    program, arguments = program_of(words), words[1:]
    if program not in ("eval", "trap", *SHELLS):
        return None
    if None in arguments:
        raise _unreadable()
    texts = [word for word in arguments if word]
    if program not in SHELLS:
        return " ".join(word for word in texts if word != "--")
    operands = [word for word in texts if not word.startswith("-")]
    if not operands:  # It would read its commands from a pipe.
        raise _unreadable()
    return inline_script(words)


def _allows(rule: str, words: Words) -> bool:
    patterns = _patterns(rule)
    if patterns[-1] == "$" and len(words) > len(patterns := patterns[:-1]):
        return False
    pairs = zip(words, patterns, strict=False)
    return len(words) >= len(patterns) and all(fnmatchcase(word or "", pattern) for word, pattern in pairs)


def _denies(rule: str, words: Words) -> bool:
    """Whether a deny rule matches. Words may come between its own: `git push` covers `git -C . push`."""
    program, *patterns = _patterns(rule)
    if not fnmatchcase(program_of(words), program.rpartition("/")[2]):
        return False
    rest = iter(words[1:])
    in_order = all(any(word and fnmatchcase(word, pattern) for word in rest) for pattern in patterns)
    known = list(takewhile(lambda word: word is not None, words[1 : 1 + len(patterns)]))
    could_be = len(known) < min(len(patterns), len(words) - 1) and all(
        fnmatchcase(word or "", pattern) for word, pattern in zip(known, patterns, strict=False)
    )
    return in_order or could_be


def _patterns(rule: str) -> list[str]:
    return rule.removesuffix(" *").split() or ["*"]


def _unreadable() -> ToolError:
    return ToolError(
        "Nothing was run: your commands are checked against a list, and this one cannot be read for sure. "
        "Write it plainly, with each program's name spelt out."
    )
