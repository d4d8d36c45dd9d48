"""Warns of skipped tests. One that needs what the sandbox hides often skips itself, and the suite passes."""

import re
from collections import Counter
from dataclasses import dataclass

from council.records.project import Project, Report
from council.runner_output import plain_lines
from council.text import printable

_MOST_REASONS = 4
_REASON_CHARS = 100

# One group in each pattern: a count. A command may print several summaries, which add up.
_TOTALS = (
    r"[= ]*(?:\d+ \w+, )*(\d+) skipped(?:, \d+ \w+)*(?: in [\d.]+s.*)?$",  # pytest, and the like
    r"(?:OK|FAILED) \(.*\bskipped=(\d+)",  # unittest
    r"[#\u2139] skip(?:ped)? +(\d+)$",  # node, tape
    r" *Tests:? .*?\b(\d+) skipped",  # jest, vitest
    r" +(\d+) pending$",  # mocha
    r"\d+ examples?, \d+ failures?, (\d+) pending",  # RSpec
    r"test result: \w+\. \d+ passed; \d+ failed; (\d+) ignored",  # cargo
    r"(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: (\d+)(?:, Flakes: \d+)?$",  # Maven
    r"\d+ tests completed, .*?(\d+) skipped",  # Gradle
)
# These match once for each test, and their one group is its reason.
_SINGLE = (
    r"SKIPPED \[\d+\] \S+ (.*)",  # pytest -rs
    r"\S+::.* SKIPPED \((.*)\)",  # pytest -v
    r".* \.\.\. skipped ['\"](.*)['\"]$",  # unittest -v
    r" *ok \d+ .*?# (?i:SKIP)\S* ?(.*)",  # TAP
    r"test .+ \.\.\. ignored(?:, (.*))?$",  # cargo
    r"(?: +\S+_test\.go:\d+: (.*)\n)? *--- SKIP: ",  # go -v
)
_TOTAL, _ONE = (re.compile(f"^(?:{'|'.join(each)})", re.MULTILINE) for each in (_TOTALS, _SINGLE))


@dataclass(frozen=True)
class Skips:
    """How many tests one run skipped, and the reasons that it gave, the commonest first."""

    count: int
    reasons: tuple[str, ...]

    def warning(self, where: str, project: Project) -> str:
        shown = [f'"{printable(each[:_REASON_CHARS])}"' for each in self.reasons[:_MOST_REASONS]]
        shown += ["and others"] if len(self.reasons) > _MOST_REASONS else []
        tests = "1 test was" if self.count == 1 else f"{self.count:,} tests were"
        service = "socket" if project.allow_network else "port or socket"
        return (
            f"{tests} skipped {where} ({', '.join(shown) or 'no reason is given'}), and so checked nothing. "
            f"For tests that run in your checkout, let in what they need: a local {service} with "
            "--allow-local, a variable with --env, or an ignored file with --copy."
        )


def find_skips(output: str, report: Report | None) -> Skips:
    """The tests that a run skipped.

    From the report, unless the output shows more, as when only one of two runners writes a report.
    """
    text = "\n".join(plain_lines(output))
    singles = [found[found.lastindex] if found.lastindex else "" for found in _ONE.finditer(text)]
    total = sum(int(found[found.lastindex or 0]) for found in _TOTAL.finditer(text))
    reported = list(report.skip_reasons.values()) if report else []
    reasons = Counter(filter(None, reported)) or Counter(filter(None, singles))
    return Skips(max(len(reported), total or len(singles)), tuple(each for each, _ in reasons.most_common()))
