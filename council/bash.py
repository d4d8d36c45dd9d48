"""Reading a line of bash without running it: its commands, their words, and which of them start others."""

import re
import shlex
from collections.abc import Iterator, Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

Words = Sequence[str | None]
"""None for a word that is known only once the shell has expanded it."""

COMMANDS = ("command", "declaration_command", "unset_command")
SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
WRAPPERS = (
    *("builtin", "command", "coproc", "env", "exec", "find", "nice", "nohup"),
    *("setsid", "stdbuf", "sudo", "time", "timeout", "xargs"),
)
"""Programs that run a command given in their arguments."""


def parse(line: str) -> Node:
    """The syntax tree of the line. Where the line is not valid bash, the tree `has_error`."""
    return Parser(Language(tree_sitter_bash.language())).parse(line.encode()).root_node


def walk(root: Node) -> Iterator[Node]:
    """Every node of a tree, in the order written."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def words_of(command: Node) -> Words:
    """A command's program and arguments, without its variables and redirections."""
    return [_literal(part) for part in _parts(command)] or [None]


def words_as_written(command: Node) -> list[str]:
    """The same words, with each that the shell would expand left unexpanded, as in `$HOME/bin/python`."""
    return [_unquoted((part.text or b"").decode()) or "" for part in _parts(command)]


def program_of(words: Words) -> str:
    """The program's name without its folder."""
    return (words[0] or "").rpartition("/")[2]


def inline_script(words: Words) -> str | None:
    """The script of a command such as `bash -ec SCRIPT`."""
    options = [index for index, word in enumerate(words) if re.fullmatch(r"-[a-z]*c[a-z]*", word or "")]
    if program_of(words) not in SHELLS or not options:
        return None
    return next((word for word in words[options[0] :] if not (word or "").startswith("-")), None)


def _parts(command: Node) -> list[Node]:
    return [each for each in command.children if not each.type.endswith(("_assignment", "_redirect"))]


def _literal(node: Node) -> str | None:
    text = (node.text or b"").decode()
    outside_single_quotes = re.sub(r"""\\.|'[^']*'|("(?:\\.|[^"\\])*")""", r"\1", text, flags=re.DOTALL)
    unquoted = re.sub(r'"(?:\\.|[^"\\])*"', "", outside_single_quotes, flags=re.DOTALL)
    if re.search(r"[$`]", outside_single_quotes) or re.search(r"[*?(]|\[.|\{[^}]", unquoted):
        return None
    return _unquoted(text)


def _unquoted(text: str) -> str | None:
    try:
        return " ".join(shlex.split(text))
    except ValueError:
        return None
