"""Which other legs' tests can go with the winner: those that it passed, if they fit with its own."""

import re
from collections.abc import Mapping, Sequence

from council.records.ballot import OfferedTests
from strategies.evidence.changes import Change

_DEFINITION = re.compile(r"(?:(?:pub|async|export) )*(?:def|class|func|fn|function) (\w+)")


def offered(own: Sequence[Change], passed: Mapping[str, Sequence[Change]]) -> tuple[OfferedTests, ...]:
    """`own` are the winner's changes to test files. `passed` are those of others whose tests it passed."""
    taken, offers = list(own), []
    for author, tests in passed.items():
        new = [each for each in tests if not _is_among(each, taken)]
        if new and not any(_clashes(each, other) for each in new for other in taken):
            offers.append(OfferedTests(leg=author, files=tuple(each.path for each in new)))
            taken += new
    return tuple(offers)


def _is_among(change: Change, taken: Sequence[Change]) -> bool:
    """Whether it adds no line that is not there already, as when a refinement has copied it."""
    return {line for each in taken if each.path == change.path for line in each.added} >= set(change.added)


def _clashes(change: Change, other: Change) -> bool:
    """Two versions of one file are joined only if all that the second does is to add new names."""
    is_shared = change.path == other.path
    if is_shared and (change.removed or other.is_gone):
        return True
    shares_names = is_shared or change.path.endswith(".go")
    return shares_names and not _defined(change).isdisjoint(_defined(other))


def _defined(change: Change) -> set[str]:
    return {found[1] for line in change.added if (found := _DEFINITION.match(line))}
