"""How long a verdict takes on a repository whose suite is slow, and how often that suite is run."""

import shlex
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.support.report import Figure
from benchmarks.support.workloads import PATIENCE
from council import Client
from tests.support.fleet import Fleet, compete
from tests.support.provider import after, calls, prefers, says, turns
from tests.support.repos import make_repo

SUITE_SECONDS, MEMBER_SECONDS, JUDGE_SECONDS = 8, 8, 2
CRITICAL_PATH = MEMBER_SECONDS + SUITE_SECONDS + JUDGE_SECONDS
VERIFY = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q"
FILES = {
    "calc.py": "def double(n):\n    return n\n",
    "tests/test_calc.py": "import calc\n\n\ndef test_zero():\n    assert calc.double(0) == 0\n",
    "tests/test_slow.py": f"import time\n\n\ndef test_slow():\n    time.sleep({SUITE_SECONDS})\n",
}
MEMBERS = {
    "red": ("n * 2", "tests/test_red.py"),
    "green": ("n + n", "tests/test_green.py"),
    "blue": ("2 * n", "tests/test_calc.py"),
}
"""Each one's fix, and the file that it adds its test to."""


def member(name: str, fix: str, test_file: str) -> object:
    test = f"import calc\ndef test_{name}():\n    assert calc.double(3) == 6\n"
    steps = (
        calls("read", path="calc.py"),
        calls("edit", path="calc.py", old_text="return n", new_text=f"return {fix}"),
        calls("bash", command=f"printf %s {shlex.quote(test)} >> {test_file}"),
        says("Done."),
    )
    return after(MEMBER_SECONDS / len(steps), turns(*steps))


def measure(folder: Path) -> Iterator[Figure]:
    repo = make_repo(folder / "repo", FILES)
    with Fleet(folder) as fleet, Client(fleet.redis.url, cwd=repo) as client:
        fleet.models.update({name: member(name, *work) for name, work in MEMBERS.items()})
        fleet.models["arbiter"] = after(JUDGE_SECONDS, prefers("n * 2"))
        fleet.start_worker(slots=64)
        for base, most_runs in (("a new base", 4), ("a base seen before", 3)):
            began = time.perf_counter()
            job = client.wait(compete(client, *MEMBERS, verify=VERIFY), timeout=PATIENCE)
            took = time.perf_counter() - began
            assert job.decided_by == "judge", job.reason
            for evidence in (leg.evidence for leg in job.legs if leg.kind == "member"):
                assert evidence.fails_without_fix
                assert [cell.passed for cell in evidence.cross_tests] == [1, 1, 1]
            results = [each.result for each in job.commands if not each.result.remembered]
            runs = sum(result.seconds >= SUITE_SECONDS for result in results)
            yield Figure(
                f"3 members that each add a test, on {base}: time ÷ the critical path",
                f"{took / CRITICAL_PATH:.2f} ({took:.1f} s ÷ {CRITICAL_PATH} s)",
                "≤ 1.3",
                took / CRITICAL_PATH <= 1.3,
            )
            yield Figure("the same: runs of the whole suite", str(runs), f"≤ {most_runs}", runs <= most_runs)
