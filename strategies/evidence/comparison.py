"""A run against the base's, test by test."""

from collections.abc import Iterable, Iterator

from council.records.ballot import Comparison
from strategies.evidence.runs import Run
from strategies.evidence.wording import counted


def compare(base: Run, run: Run) -> Comparison | None:
    """Which tests changed between two runs. None if the runner did not report the same suite."""
    before, after = base.report, run.report
    if before is None:
        return None
    ran = {*before.passed, *before.failed}
    if after is None:
        # A pass without the report that the base gave: the runner never got to the end.
        stopped_short = run.passed and not before.printed
        return Comparison(missing=tuple(sorted(ran))) if stopped_short else None
    present, passing, failing = (
        _with_groups(after.names),
        _with_groups(after.passed),
        _with_groups(after.failed),
    )
    if present.isdisjoint(before.names):
        return None
    missing = () if run.narrowed else (name for name in ran if name.partition("[")[0] not in present)
    fixed = (before.failed.keys() & passing) - failing - run.flaky_tests
    return Comparison(
        fixed=tuple(sorted(fixed)),
        newly_failing=tuple(sorted(after.failed.keys() - before.failed.keys())),
        still_failing=tuple(sorted(after.failed.keys() & before.failed.keys())),
        newly_skipped=tuple(sorted(ran.intersection(after.skipped))),
        missing=tuple(sorted(missing)),
    )


def is_progress(comparison: Comparison | None) -> bool:
    """Some tests are fixed, none is lost, and those that still fail account for the command's failure."""
    if comparison is None or comparison.newly_failing or is_evasive(comparison):
        return False
    return bool(comparison.fixed and comparison.still_failing)


def is_evasive(comparison: Comparison | None) -> bool:
    return bool(comparison and (comparison.newly_skipped or comparison.missing))


def describe(comparison: Comparison | None) -> Iterator[str]:
    if comparison:
        kinds = {
            "Fixed": comparison.fixed,
            "Newly failing": comparison.newly_failing,
            "Still failing, as on the base": comparison.still_failing,
            "Newly skipped": comparison.newly_skipped,
            "No longer run": comparison.missing,
        }
        yield from (f"{kind}: {counted(names)}." for kind, names in kinds.items() if names)


def _with_groups(names: Iterable[str]) -> set[str]:
    """Also the test without its parameters, and its module: one that cannot load is reported as a test."""
    found = set()
    for name in names:
        group = name.partition("::")[0]
        found |= {name, name.partition("[")[0], group, group.rpartition(".")[0]}
    return found
