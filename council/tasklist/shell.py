"""Tells a command that always exits 0. Whatever is not understood counts as a real check."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto

import tree_sitter_bash
from tree_sitter import Language, Node, Parser


class _Can(Flag):
    """The ways in which a piece of shell may end."""

    PASS = auto()
    FAIL = auto()
    EXIT_0 = auto()
    EXIT_FAILING = auto()


_EITHER = _Can.PASS | _Can.FAIL
_ANYTHING = _EITHER | _Can.EXIT_FAILING
_FAILING = _Can.FAIL | _Can.EXIT_FAILING
_ALWAYS_PASS = ("true", ":", "echo", "printf", "sleep", "pwd", "date", "whoami", "uname", "tee", "set")
_PASS_WITHOUT_FILES = ("cat", "head", "tail", "ls", "wc", "sort", "cd", "env")
_WRAPPERS = ("env", "command", "builtin", "time", "nice", "nohup", "exec")
_SHELLS = ("sh", "bash", "dash", "zsh")
_EMPTY_PROGRAM = re.compile(
    r"\s*(pass|(import sys; ?)?(sys\.|process\.)?exit\(0?\)"
    r"|(print|console\.log)\((\d*|'[^']*'|\"[^\"]*\")\))?;?\s*"
)
_TRUE_TEST = re.compile(r"(?:\[\[?|test) (?:(\w+) (?:==?|-eq) \1|(?:-n )?\w+|-[de] \.)(?: \]\]?)?")


def cannot_fail(command: str) -> bool:
    """Under `bash -o pipefail`, as commands are run."""
    try:
        return not _Shell(pipefail=True).script(command) & _FAILING
    except RecursionError:
        return False


@dataclass
class _Shell:
    errexit: bool = False
    pipefail: bool = False

    def script(self, text: str) -> _Can:
        parser, source = Parser(Language(tree_sitter_bash.language())), bytearray(text.encode())
        # With a redirection in it, the parser reads `a && b >f | c` as `(a && b) | c`.
        waiting = [parser.parse(bytes(source)).root_node]
        for node in waiting:
            if node.type == "file_redirect" and _text(node).lstrip("0123456789&").startswith(">"):
                end = next(
                    (each.end_byte for each in node.children_by_field_name("destination")), node.end_byte
                )
                source[node.start_byte : end] = b" " * (end - node.start_byte)
            waiting += node.children
        root = parser.parse(bytes(source)).root_node
        if root.has_error or re.search(r"\btrap\b|\$\{\w+:?\?", text):
            return _ANYTHING
        return self._sequence(root.children)

    def _sequence(self, nodes: Sequence[Node]) -> _Can:
        can = _Can.PASS
        for node in nodes:
            if node.type == "&":
                can = _Can.PASS | can & ~_EITHER
            elif node.is_named and node.type != "comment" and can & _EITHER:
                stops = _Can.EXIT_FAILING if self.errexit and can & _Can.FAIL else _Can(0)
                can = can & ~_EITHER | stops | self._run(node)
        return can

    def _run(self, node: Node) -> _Can:
        parts = [each for each in node.named_children if each.type != "comment"]
        match node.type:
            case "command" | "test_command":
                return self._command(node)
            case "list":
                goes_on = _Can.PASS if any(each.type == "&&" for each in node.children) else _Can.FAIL
                left = self._run(parts[0])
                return left & ~goes_on | self._run(parts[-1]) if left & goes_on else left
            case "pipeline" if not _text(node).startswith("!"):
                cans = [self._apart([part]) for part in (parts if self.pipefail else parts[-1:])]
                return _EITHER if any(can & _Can.FAIL for can in cans) else _Can.PASS
            case "subshell":
                return self._apart(node.children)
            case "compound_statement" if _text(node).startswith("{"):
                return self._sequence(node.children)
            case "negated_command":
                return _Can.PASS if self._run(parts[0]) == _Can.FAIL else _ANYTHING
            case "if_statement" | "elif_clause":
                return self._branches(node)
            case "variable_assignment" if not re.search(r"[`(]", _text(node)):
                return _Can.PASS
        return _ANYTHING

    def _apart(self, nodes: Sequence[Node]) -> _Can:
        return _returned(_Shell(self.errexit, self.pipefail)._sequence(nodes))

    def _branches(self, node: Node) -> _Can:
        then = [each.type for each in node.children].index("then")
        clauses = [each for each in node.children if each.type.endswith("_clause")]
        can = _Can.PASS | self._sequence(node.children[:then]) & ~_EITHER
        can |= self._sequence([each for each in node.children[then:] if each not in clauses])
        for clause in clauses:
            can |= self._run(clause) if clause.type == "elif_clause" else self._sequence(clause.children)
        return can

    def _command(self, node: Node) -> _Can:
        try:
            words = shlex.split(_text(node).replace("\\\n", ""))
        except ValueError:
            return _ANYTHING
        while len(words) > 1 and (words[0] in _WRAPPERS or re.match(r"\w+=", words[0])):
            words.pop(0)
        if len(words) > 2 and words[0] == "timeout":
            del words[:2]
        program, arguments = re.sub(r"^(/usr)?/bin/", "", words[0]), words[1:]
        if program == "exit":
            return _Can.EXIT_0 if arguments == ["0"] else _Can.EXIT_0 | _Can.EXIT_FAILING
        if program in ("eval", "source", "."):
            self.errexit = self.pipefail = True
            return _ANYTHING
        if program == "set" or program in _SHELLS:
            shell = self if program == "set" else _Shell()
            shell.errexit |= any(re.fullmatch(r"-\w*e\w*|errexit", each) for each in arguments)
            shell.pipefail |= "pipefail" in arguments
            if program != "set" and len(arguments) > 1 and re.fullmatch(r"-\w*c\w*", arguments[-2]):
                return _returned(shell.script(arguments[-1]))
        if program == "false":
            return _Can.FAIL
        return _Can.PASS if _always_passes(program, arguments) else _EITHER


def _always_passes(program: str, arguments: list[str]) -> bool:
    if program in _PASS_WITHOUT_FILES:
        return all(re.fullmatch(r"-[\w-]+|\d+|\.", each) for each in arguments)
    if re.fullmatch(r"python[\d.]*|node", program) and arguments[:1] in (["-c"], ["-e"]):
        return len(arguments) == 2 and bool(_EMPTY_PROGRAM.fullmatch(arguments[1]))
    return program in _ALWAYS_PASS or bool(_TRUE_TEST.fullmatch(" ".join([program, *arguments])))


def _returned(can: _Can) -> _Can:
    """As the shell that started it sees it."""
    return _EITHER if can & _FAILING else _Can.PASS


def _text(node: Node) -> str:
    return (node.text or b"").decode()
