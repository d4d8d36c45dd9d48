"""Which other legs' tests can go with the winner: additions that it was seen to pass, if they fit its own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from council.records.ballot import OfferedTests
from strategies.evidence import tampering
from strategies.evidence.changes import Change
from strategies.evidence.protection import Protection
from strategies.evidence.runs import Run

_DEFINITION = re.compile(r"(?:(?:pub|async|export) )*(?:def|class|func|fn|function) (\w+)")
_TEST_FILE = re.compile(
    r"(?:^|/)tests?[-_.][^/]*$|(?:[-_.](?:test|spec)|Tests?)\.\w+$|tests/[^/]+\.rs$|\.bats$"
)
"""As opposed to a helper or a fixture."""


@dataclass(frozen=True)
class PassedTests:
    """One leg's changes to test files, with which the command passed on another's patch."""

    changed: Sequence[Change]
    run: Run
    fail_without_fix: bool

    def were_run(self, changed: Sequence[Change]) -> bool:
        """Whether the command ran these files. It also passes with a file that it never opens."""
        files = [each for each in self.changed if _TEST_FILE.search(each.path)]
        if len(files) == 1 and self.fail_without_fix:
            return True
        report = self.run.report
        words = {word for name in (report.passed if report else ()) for word in re.findall(r"\w+", name)}
        return bool(files) and all(
            words & {PurePosixPath(each.path).stem, *_defined(each)} for each in files if each in changed
        )


def offered(
    own: Sequence[Change], passed: Mapping[str, PassedTests], protection: Protection
) -> tuple[OfferedTests, ...]:
    """The tests that can join the winner. `own` are its changes, and `passed` is by author."""
    taken, offers = list(own), []
    for author, tests in passed.items():
        new = [each for each in tests.changed if not _is_among(each, taken)]
        fits = not any(_clashes(each, other) for each in new for other in taken)
        if new and fits and _only_add(new, protection) and tests.were_run(new):
            offers.append(OfferedTests(leg=author, files=tuple(each.path for each in new)))
            taken += new
    return tuple(offers)


def _only_add(changed: Sequence[Change], protection: Protection) -> bool:
    """Whether they leave the existing checks alone, as they must: no judge has accepted them."""
    alters = any(each.removed or protection.is_runner(each.path) for each in changed)
    return not (alters or tampering.disabling(changed, protection, reported=False))


def _is_among(change: Change, taken: Sequence[Change]) -> bool:
    """Whether it adds no line that is not there already, as when a refinement has copied it."""
    return {line for each in taken if each.path == change.path for line in each.added} >= set(change.added)


def _clashes(change: Change, other: Change) -> bool:
    """Whether they cannot be joined. Two versions must grow from the base's, and define different names."""
    is_shared = change.path == other.path
    if is_shared and (other.is_new or other.is_gone):
        return True
    shares_names = is_shared or change.path.endswith(".go")
    return shares_names and not _defined(change).isdisjoint(_defined(other))


def _defined(change: Change) -> set[str]:
    return {found[1] for line in change.added if (found := _DEFINITION.match(line))}
