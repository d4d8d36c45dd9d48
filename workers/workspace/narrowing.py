"""Narrowing a verify command to some test files.

The command is kept, with its wrappers and options, and only its test runner is told what to leave out.
A narrowed command may run more than those files, but not less of them than the whole command would.
"""

import glob
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path, PurePosixPath

from pathspec import PathSpec

from council.bash import parse, walk, words_as_written
from council.records.project import CommandResult, Narrowing, Report
from council.runner_output import failing_tests, plain_lines
from workers.workspace.junit import is_plain_file, own_files

_PYTEST = ("test_*.py", "*_test.py")
_GO = ("*_test.go",)
_CARGO = ("**/tests/*.rs", "!**/src/**/*.rs")
_JAVASCRIPT = tuple(
    stem + suffix for stem in ("*.test", "*.spec", "*-test") for suffix in (".[jt]s", ".[jt]sx", ".[cm][jt]s")
)
_ANY = ("test_*.*", "*_test.*", "*.test.*", "*.spec.*", "*_spec.rb", "*.bats", "*Test.*", "*Tests.*")

_RAN_PYTEST = re.compile(r"\bpytest\b|^[= ]*\d+ (?:passed|failed|error).* in [\d.]+s", re.MULTILINE)
_RAN_GO = re.compile(r"^(?:ok  |FAIL)\t\S+\t(?:[\d.]+s|\(cached\))", re.MULTILINE)
_GO_TEST = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_GO_SHARED = re.compile(r"^func (?:TestMain\(|init\(|\(.*\) Test)|^var _ = ", re.MULTILINE)
"""What other files' tests may run: a suite's methods, Ginkgo's specs, and code that runs first."""
_FAILED_FILE = re.compile(r"^ ?FAIL +(?:\|.+?\| +)?(\S+)", re.MULTILINE)  # jest, vitest
_LAUNCHER = re.compile(r"npx|bunx|pnpm|yarn|exec|env|cross-env|timeout|node|\w+=.*|-.*|\d+[smh]?")
_MISSED_COVERAGE = re.compile(r"FAIL Required test coverage of|ERROR: Coverage failure")
_MOST_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class Verifier:
    """A verify command in one worktree. Its methods block."""

    command: str
    template: str | None
    """The user's own command for some files, if there is one."""
    root: Path
    shell_root: Path

    def narrowing(self, result: CommandResult, report: Report | None) -> Narrowing:
        """What this run of the whole command shows that it can be narrowed to."""
        output, programs = "\n".join(plain_lines(result.output)), {each.name for each in self._programs()}
        has_junit = report is not None and not report.printed
        known = {
            _PYTEST: has_junit and _RAN_PYTEST.search(f"{self.command}\n{output}"),
            _GO: _RAN_GO.search(output),
            _CARGO: "cargo" in programs,
            _JAVASCRIPT: programs & {"jest", "vitest"},
        }
        patterns = _ANY if self.template else tuple(each for kind in known if known[kind] for each in kind)
        if result.passed or not patterns:
            return Narrowing(patterns=patterns, failing=() if result.passed else None)
        failing = tuple(report.failed) if report else failing_tests(output)
        return Narrowing(patterns=patterns, failing=self._files_of(failing, output, patterns))

    def narrowed(self, files: Sequence[str]) -> str:
        """The command for those of the files that the worktree has."""
        files = [file for file in files if is_plain_file(self.root / file)]
        if self.template and files:
            return self.template.replace("{files}", shlex.join(f"./{file}" for file in files))
        command = self.command.encode()
        for program in reversed(list(self._programs())):
            if arguments := self._arguments(program.name, files):
                added = f" {shlex.join([*program.separator, *arguments])}".encode()
                command = command[: program.end] + added + command[program.end :]
        return self._for_pytest(_among(files, _PYTEST)) + self._for_go(_among(files, _GO)) + command.decode()

    def _arguments(self, program: str, files: Sequence[str]) -> list[str]:
        if program == "cargo":
            return [f"--test={PurePosixPath(file).stem}" for file in _among(files, _CARGO)]
        paths = [str(self.shell_root / file) for file in _among(files, _JAVASCRIPT)]
        # A part of the suite would miss a threshold of coverage.
        if program == "jest":
            return paths and ["--coverage=false", *map(re.escape, paths)]
        return paths and ["--coverage.enabled=false", *paths]

    def _for_pytest(self, files: Sequence[str]) -> str:
        setting = f"python_files={shlex.join(map(glob.escape, files))}"
        return _extended("PYTEST_ADDOPTS", shlex.join(["-o", setting])) if files else ""

    def _for_go(self, files: Sequence[str]) -> str:
        names: set[str] = set()
        for path in (self.root / file for file in files):
            text = _text_of(path)
            if _GO_SHARED.search(text) or not _GO_TEST.search(text):
                text = "\n".join(map(_text_of, path.parent.glob("*_test.go")))
            names.update(_GO_TEST.findall(text))
        return _extended("GOFLAGS", f"-run=^({'|'.join(sorted(names))})$") if names else ""

    def _programs(self) -> Iterator["_Program"]:
        """The runners that take their files as arguments, whether named or behind a package's script."""
        folder = self.root
        for node in walk(parse(self.command)):
            words = words_as_written(node) if node.type == "command" else []
            if words[:1] == ["cd"] and words[1:]:
                folder /= words[1]
            elif words[:2] == ["cargo", "test"]:
                named = next(each for each in node.children if each.text == b"test")
                yield _Program("cargo", named.end_byte)
            elif name := _javascript_runner(words):
                yield _Program(name, node.end_byte)
            elif folder.resolve().is_relative_to(self.root) and (name := _behind_script(words, folder)):
                needs_separator = words[0] == "npm" and "--" not in words
                yield _Program(name, node.end_byte, ("--",) if needs_separator else ())

    def _files_of(self, tests: Sequence[str], output: str, patterns: Sequence[str]) -> tuple[str, ...] | None:
        """The files that may hold these tests. None unless each test is accounted for."""
        files = _among([str(path.relative_to(self.root)) for path in own_files(self.root)], patterns)
        printed = _FAILED_FILE.findall(output)
        found = [[file for file in files if f"/{file}".endswith(f"/{each}")] for each in printed]
        if not printed:
            holders = self._holders(files)
            words = (re.findall(r"\w+", name.partition("[")[0]) for name in tests)
            found = [[file for word in each for file in holders.get(word, ())] for each in words]
        return tuple(sorted({file for each in found for file in each})) if found and all(found) else None

    def _holders(self, files: Sequence[str]) -> dict[str, list[str]]:
        """The files by a word of their tests' names: pytest names the module, go and cargo the function."""
        holders: dict[str, list[str]] = {}
        for path in map(PurePosixPath, files):
            text = _text_of(self.root / path) if path.suffix in (".go", ".rs") else ""
            for word in re.findall(r"\b(?:func|fn) (\w+)\(", text) or [path.stem]:
                holders.setdefault(word, []).append(str(path))
        return holders


def without_coverage(narrowed: str, result: CommandResult) -> str | None:
    """The command to try instead, if its part of the suite missed pytest-cov's threshold.

    The option cannot be given at first, since pytest refuses it where that plugin is not installed.
    """
    missed = not result.passed and _MISSED_COVERAGE.search(result.output)
    return _extended("PYTEST_ADDOPTS", "--no-cov") + narrowed if missed else None


@dataclass(frozen=True)
class _Program:
    """A test runner within the verify command."""

    name: str
    end: int
    """The byte of the command after which its further arguments go."""
    separator: tuple[str, ...] = ()


def _javascript_runner(words: Sequence[str]) -> str | None:
    program = next(dropwhile(_LAUNCHER.fullmatch, words), "")
    return name if (name := PurePosixPath(program).stem) in ("jest", "vitest") else None


def _behind_script(words: Sequence[str], folder: Path) -> str | None:
    """The runner with which a package's script ends, since that is where arguments are added."""
    plain = [word for word in words if word not in ("run", "-s", "--silent")]
    if len(plain) < 2 or plain[0] not in ("npm", "pnpm", "yarn"):
        return None
    try:
        script = parse(json.loads(_text_of(folder / "package.json"))["scripts"][plain[1]])
        last = [node for node in walk(script) if node.type == "command"][-1]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return _javascript_runner(words_as_written(last))


def _among(files: Sequence[str], patterns: Sequence[str]) -> list[str]:
    return list(filter(PathSpec.from_lines("gitignore", patterns).match_file, files))


def _extended(variable: str, option: str) -> str:
    return f'export {variable}="${{{variable}-}} "{shlex.quote(option)}; '


def _text_of(path: Path) -> str:
    """A file's text. Empty for what a candidate may put there to mislead: a link, a pipe or a huge file."""
    is_fit = is_plain_file(path) and path.stat().st_size <= _MOST_BYTES
    return path.read_text(encoding="utf-8", errors="replace") if is_fit else ""
