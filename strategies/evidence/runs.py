"""The verify command on one tree, tried again while it fails."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from council.records.project import CommandResult, Overlay, Patch, Report
from council.records.result import Leg
from council.runner_output import excerpt, failing_tests
from council.strategy import Context

_EXCERPT_CHARS = 3000


class NotRun(Exception):
    """The command's workers failed, which says nothing of the patch."""


@dataclass(frozen=True)
class Run:
    """Every try of the verify command on one tree."""

    tries: Sequence[Leg]
    narrowed: bool = False
    """It ran only some test files."""

    @property
    def result(self) -> CommandResult:
        result = self.tries[-1].result
        assert result
        return result

    @property
    def passed(self) -> bool:
        return self.result.passed

    @property
    def ever_passed(self) -> bool | None:
        """Whether any try passed; None if it could not be tried."""
        results = [each.result for each in self.tries if each.result]
        return any(each.passed for each in results) if results else None

    @cached_property
    def failing(self) -> tuple[str, ...]:
        """The tests that failed, from the runner's report or else from what it printed."""
        if self.report:
            return tuple(self.report.failed)
        return failing_tests(self.result.output) if self.ever_passed is False else ()

    @property
    def excerpt(self) -> str:
        return excerpt(self.result.output, _EXCERPT_CHARS)

    @cached_property
    def report(self) -> Report | None:
        """The last try's report, with a test that passed in any try counted as passed."""
        if not self.tries or not (last := self.tries[-1].report):
            return None
        failed = {name: message for name, message in last.failed.items() if name not in self.flaky_tests}
        passed = tuple(sorted({*last.passed, *last.failed} - failed.keys()))
        return last.model_copy(update={"passed": passed, "failed": failed})

    @cached_property
    def flaky_tests(self) -> set[str]:
        reports = [each.report for each in self.tries if each.report]
        failed = {name for report in reports for name in report.failed}
        return {name for report in reports for name in report.passed if name in failed}


async def verify(job: Context, key: str, tree: Patch, *overlays: Overlay, only: Sequence[str] = ()) -> Run:
    assert job.verify
    tries: list[Leg] = []
    for retry in range(job.verify_retries + 1):
        leg = await job.command(
            f"{key}/retry-{retry}" if retry else key,
            job.verify,
            tree,
            overlays=overlays,
            report=True,
            only=only,
        )
        if leg.result is None:
            if tries:
                break
            raise NotRun(leg.error)
        tries.append(leg)
        if leg.result.passed:
            break
    return Run(tries, bool(only))
