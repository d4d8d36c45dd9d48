"""Which files are the check, as opposed to the work that it checks. Patterns are written as in .gitignore."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from pathspec import PathSpec

from council.bash import SHELLS, WRAPPERS, inline_script, parse, program_of, walk, words_as_written
from council.check_files import TEST_SCRIPTS, TESTS

_RUNNER_SETTINGS = """
    pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py setup.cfg pyproject.toml
    package.json .npmrc jest.config.* vitest.config.* .mocharc* .rspec phpunit.xml* .cargo/config.toml
    Makefile makefile GNUmakefile *.mk justfile Justfile Rakefile
    sitecustomize.py usercustomize.py /pytest.py /pytest/ /unittest.py /unittest/
"""

_INTERPRETER = re.compile(
    "|".join(SHELLS) + r"|source|\.|python[\d.]*|node|tsx|deno|bun|ruby|perl|php|lua|bats"
)
_LAUNCHERS = ("uv", "poetry", "pipenv", "npx", "bundle", "run")
_BEFORE_THE_PROGRAM = re.compile(
    "|".join([*sorted(set(WRAPPERS) - {"find"}), *_LAUNCHERS, r"\w+=.*|-.*|\d+[smh]?"])
)

is_test = PathSpec.from_lines("gitignore", f"{TESTS} {TEST_SCRIPTS}".split()).match_file


class Protection:
    """A job's checks: the usual tests and runners, the verify command's scripts, and the user's patterns."""

    def __init__(self, verify: str, globs: Sequence[str]) -> None:
        scripts = ["/" + re.sub(r"[\\*?\[]", r"\\\g<0>", path) for path in scripts_of(verify)]
        tests, runners = f"{TESTS} {TEST_SCRIPTS}".split(), f"{TEST_SCRIPTS} {_RUNNER_SETTINGS}".split()
        self.covers = PathSpec.from_lines("gitignore", [*tests, *runners, *scripts, *globs]).match_file
        self.is_runner = PathSpec.from_lines("gitignore", [*runners, *scripts]).match_file


def scripts_of(command: str, folder: str = "") -> Iterator[str]:
    """The files that a command line executes, not those that it only reads."""
    for node in walk(parse(command.replace("\\\n", ""))):
        said = words_as_written(node) if node.type == "command" else []
        if not (words := list(dropwhile(_BEFORE_THE_PROGRAM.fullmatch, said))):
            continue
        program, *arguments = words
        operands = [word for word in arguments if not word.startswith("-") and word != "run"]
        script = program if "/" in program else None
        if program == "cd" and operands:
            folder = posixpath.join(folder, operands[0])
        elif _INTERPRETER.fullmatch(program_of(words)) and operands:
            script = operands[0]
            if any(re.fullmatch(r"-\w*[cm]", option) for option in arguments[: arguments.index(script)]):
                yield from scripts_of(inline_script(words) or "", folder)
                continue
        if script and script.isprintable() and not script.startswith("/"):
            yield posixpath.normpath(posixpath.join(folder, script))
