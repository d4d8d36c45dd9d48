"""Finds, in a failure on the base, what the checkout has and a worktree lacks."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from council.records.project import Project
from council.runner_output import failing_tests, plain_lines
from council.text import printable

_MOST_FILES = 3
_NO_SUCH_FILE = re.compile(
    r"No such file|ENOENT|(?:cannot|Can't) open|^node: .*: not found|No environment file"
)
_MISSING = re.compile(
    _NO_SUCH_FILE.pattern + r"|not ?found|not exist|n't exist|missing|No module named|No rule to make"
    r"|(?:not|n't|unable to|failed to) (?:find|open|read|load|resolve|import)",
    re.IGNORECASE,
)
_NO_VARIABLE = re.compile(
    r"KeyError: '[A-Z][A-Z\d_]+'|\b[A-Z][A-Z\d]*_[A-Z\d_]+\b.{,30}(?:not set|not defined|required|be set)"
    r"|(?i:unbound variable|parameter (?:null or )?not set|env(?:ironment)? var)"
)
_REFUSED = re.compile(r"ECONNREFUSED|[Cc]onnection refused|(?:n't|not) connect to")
_DOTENV = re.compile(r"\.env(?:\..*)?|.*\.env")
_MODULE_SUFFIX = re.compile(r"\.(?:py|[cm]?[jt]sx?|json)$")


def missing_files(output: str, project: Project, command: str = "") -> str | None:
    """The ignored files that a failing command seems to lack, with the remedy."""
    lines = plain_lines(output)
    files = _named([command, *filter(_MISSING.search, lines)], project.ignored)
    if not files and any(map(_NO_VARIABLE.search, lines)):
        files = list(filter(_is_dotenv, project.ignored))
    if files := files[:_MOST_FILES]:
        options = " ".join(f"--copy {shlex.quote(path.removesuffix('/'))}" for path in files)
        return printable(
            f"Your checkout has {', '.join(files)}, which git ignores, so worktrees do not. If the command "
            f"needs that, pass {options} (members can then read it), or make it with --setup."
        )
    return None


def missing_service(output: str, project: Project) -> str | None:
    if not (project.allow_network or project.allow_local) and _REFUSED.search(output):
        return (
            "A connection was refused, and a sandbox hides this machine's services. "
            "If the command needs one, name its port or socket with --allow-local."
        )
    return None


def died_without_dotenv(output: str, task: str, project: Project) -> bool:
    """Whether the command's last words are that it cannot open a `.env`, which no patch can bring.

    Other ignored files may be ones that the task is to make, and so may one that the task names.
    """
    last = [line for line in plain_lines(output)[-1:] if _NO_SUCH_FILE.search(line)]
    files = _named(last, list(filter(_is_dotenv, project.ignored)))
    return bool(files) and not failing_tests(output) and not _named([task], files)


def _is_dotenv(path: str) -> bool:
    return bool(_DOTENV.fullmatch(posixpath.basename(path)))


def _named(lines: Sequence[str], paths: Sequence[str]) -> list[str]:
    text = "\n".join(lines)
    return [path for path in paths if re.search(_mention(path), text)]


def _mention(path: str) -> str:
    """A pattern for a folder as part of a path, a file by its name, or a module as it is imported."""
    name = posixpath.basename(path.removesuffix("/"))
    if path.endswith("/"):
        return rf"(?<![\w.-]){re.escape(name)}/|['\"/]{re.escape(name)}['\"]"
    stem = re.escape(_MODULE_SUFFIX.sub("", name))
    return rf"(?<![\w.-]){re.escape(name)}(?![\w/-]|\.\w)|(?i:module|import).*['\"./]{stem}['\"]"
