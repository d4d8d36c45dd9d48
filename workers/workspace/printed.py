"""Single tests' results from runners that print a line for each, and no report: cargo and `go test -v`."""

import re
from collections.abc import Iterator

from council.records.project import Report

_CARGO_TEST = re.compile(
    r"^test (.+?)(?: \(line \d+\))?(?: - (?:should panic|compile(?: fail)?))?"
    r" \.\.\. (ok|FAILED|ignored)(?:,.*)?$",
    re.MULTILINE,
)
_CARGO_RUN = re.compile(r"^running (\d+) tests?$", re.MULTILINE)
_GO_RUN = re.compile(r"^=== RUN ", re.MULTILINE)
_GO_LINE = re.compile(r"^(?: *--- (PASS|FAIL|SKIP): (\S+) \(|(?:ok  |FAIL)\t(\S+))", re.MULTILINE)
_CUT = re.compile(r"^\[\.\.\. [\d,]+ bytes cut \.\.\.\]$", re.MULTILINE)


def read_printed(output: str) -> Report | None:
    """Read test results from output. None unless every test has its line, as a part would mislead."""
    results = [*_CARGO_TEST.findall(output), *_go_results(output)]
    started = sum(map(int, _CARGO_RUN.findall(output))) + len(_GO_RUN.findall(output))
    if not results or len(results) != started or _CUT.search(output):
        return None

    def named(*verdicts: str) -> set[str]:
        return {name for name, verdict in results if verdict in verdicts}

    failed, skipped = named("FAILED", "FAIL"), named("ignored", "SKIP")
    return Report(
        # Doctests of one item share a name, and one may be ignored beside others that run.
        passed=tuple(sorted(named("ok", "PASS") - failed)),
        skipped=tuple(sorted(skipped - failed - named("ok", "PASS"))),
        failed=dict.fromkeys(sorted(failed)),
        printed=True,
    )


def _go_results(output: str) -> Iterator[tuple[str, str]]:
    """Each Go test's name and verdict. A subtest counts as a parameter, which a patch may reword."""
    pending = []
    for verdict, name, package in _GO_LINE.findall(output):
        if verdict:
            test, _, subtest = name.partition("/")
            pending.append((f"{test}[{subtest}]" if subtest else test, verdict))
        else:  # A package's line comes after those of its tests.
            yield from ((f"{package}::{test}", verdict) for test, verdict in pending)
            pending.clear()
