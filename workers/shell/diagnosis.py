"""Tells a command that could not run from one that ran and failed."""

import re

from council.records.project import CommandResult

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127

# A failing test may print such a line too, so what is missing has to be named by the command.
_MISSING = (
    r"\S*python[\d.]*: No module named '?([\w.]+)",
    r"\S*python[\d.]*: Error while finding module specification for '([\w.]+)'",
    r"\S*python[\d.]*: can't open file '(?:.*/)?([^/']+)'",
    r"Error: Cannot find module '(?:.*/)?([^/']+)'(?s:.{,2000}?)requireStack: \[\]",
    r"npm (?:error|ERR!) [Mm]issing script: \"?([^\"\n]+)",
    r"(npm) (?:error|ERR!) enoent Could not read package\.json",
    r"(?:error|.{,3}ERR_PNPM\w+\W+) ?(?:Command \"|Missing script: )([^\"\n]+)",
    r"make: \*\*\* No rule to make target [`']([^']+)'\.",
    r"(make): \*\*\* No targets specified and no makefile found",
    r"\S*sh: \d+: (?:cannot|Can't) open (\S+?):?(?: |$)",
    r"\S*bash: line \d+: cd: (.+): No such file or directory",
    r"error: Failed to spawn: `([^`]+)`",
)
_NEVER_STARTED = r"bwrap: |\S*bash: -c: line \d+: (?:syntax error|unexpected EOF)"


def could_not_run(command: str, result: CommandResult) -> bool:
    if result.exit_code == 0 or result.timed_out:
        return False
    if result.exit_code in (_NOT_EXECUTABLE, _NOT_FOUND) or re.match(_NEVER_STARTED, result.output):
        return True
    return any(
        re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", command)
        for pattern in _MISSING
        for name in re.findall(f"^{pattern}", result.output, re.MULTILINE)
    )
