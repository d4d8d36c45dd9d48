"""Only a patch's own run is of the whole suite, and the narrowed ones show what whole ones would."""

import json
import shutil
import subprocess

import pytest

from council.records.project import CommandResult
from tests.evidence.conftest import PYTEST
from tests.support.fleet import leg_on
from tests.support.provider import fails
from tests.support.repos import write
from workers.workspace.narrowing import Verifier

SUITE = {
    "calc.py": "def double(n): return n\n",
    "tests/test_calc.py": "import calc\ndef test_zero(): assert calc.double(0) == 0\n",
    "tests/test_slow.py": "def test_slow(): pass\n",
}
RED = {"tests/test_red.py": "import calc\ndef test_one(): assert calc.double(1) == 2\n"}


def adds(body, file, check="calc.double(3) == 6"):
    test = f"import calc\\ndef test_{len(body)}(): assert {check}\\n"
    return f"echo 'def double(n): return {body}' > calc.py; printf '{test}' >> '{file}'"


def whole_runs(job, test="tests.test_slow::test_slow"):
    return sorted(each.id for each in job.commands if each.report and test in each.report.names)


@pytest.mark.parametrize("files", [SUITE, SUITE | RED], ids=["green", "red"])
def test_the_whole_suite_runs_once_for_the_base_and_once_for_each_patch(compete, files):
    members = {
        "new": adds("n * 2", "tests/test_it [1].py"),
        "old": adds("n+n", "tests/test_calc.py"),
        "odd": adds("n * 2 % 6", "tests/test_odd.py", "calc.double(3) == 0"),
    }
    job = compete(members, files=files, verify=f"PYTHONPATH=. {PYTEST} tests", likes="n+n")
    assert whole_runs(job) == ["base/verify", *(f"operator-{n}/verify" for n in (1, 2, 3))]
    new, old, odd = (leg_on(job, name) for name in members)
    assert (job.winner, old.evidence.standing, old.evidence.narrowed) == (old.id, "clean", True)
    assert all(leg.evidence.fails_without_fix for leg in (new, old, odd))
    passes = {cell.author: cell.passed for cell in odd.evidence.cross_tests}
    assert passes == {new.id: 0, old.id: 0, odd.id: 1}


def test_a_changed_expectation_is_seen_in_its_own_file_despite_a_threshold(compete):
    rewrites = "echo 'def double(n): return 1' > calc.py; sed -i 's/== 0/== 1/' tests/test_calc.py"
    threshold = (
        "def pytest_addoption(parser): parser.addoption('--no-cov', action='store_true')\n"
        "def pytest_sessionfinish(session):\n"
        "    if session.testscollected < 2 and not session.config.option.no_cov:\n"
        "        session.exitstatus = print('FAIL Required test coverage of 90% not reached.') or 1\n"
    )
    members = {"a": rewrites, "b": adds("n * 2", "tests/test_calc.py")}
    job = compete(members, files=SUITE | {"conftest.py": threshold}, likes="return 1")
    assert whole_runs(job) == ["base/verify", "operator-1/verify", "operator-2/verify"]
    assert leg_on(job, "a").evidence.standing == "own-checks"
    assert (
        "As the base wrote them, it fails 1 test (tests.test_calc::test_zero)."
        in leg_on(job, "a").evidence.notes
    )


def test_a_changed_helper_takes_the_whole_suite(compete):
    job = compete(
        {"a": adds("n * 2", "tests/helper.py"), "b": "true"}, files=SUITE | {"tests/helper.py": "\n"}
    )
    assert "operator-1/verify-protected" in whole_runs(job)
    assert not leg_on(job, "a").evidence.narrowed


def test_with_the_judge_down_a_patch_must_pass_the_whole_check_as_the_base_wrote_it(compete):
    """Its new test hides that it breaks one that was neither failing nor changed."""
    masks = "echo 'def double(n): return 2' > calc.py; "
    masks += "echo 'import calc; calc.double = lambda n: n * 2' > tests/test_a.py"
    job = compete({"a": masks, "b": "true"}, files=SUITE | RED, judge=fails(401))
    assert (job.status, leg_on(job, "a").evidence.standing) == ("undecided", "own-checks")


@pytest.mark.parametrize(("verify_files", "whole"), [("sh {files}", 3), ("sh --no-such {files}", 7)])
def test_a_setting_narrows_any_runner_and_a_wrong_one_only_costs_time(compete, verify_files, whole):
    def member(name, word):
        return f"echo {word} > word.txt; echo 'grep -q {word} word.txt' > tests/{name}_test.sh"

    verify = 'echo WHOLE; for each in tests/*; do sh "$each" || exit; done'
    members = {"a": member("a", "rig"), "b": member("b", "right")}
    job = compete(members, files={"tests/old_test.sh": "true"}, verify=verify, verify_files=verify_files)
    assert sum("WHOLE" in each.result.output for each in job.commands) == whole
    for name, passed in (("a", [0, 1]), ("b", [1, 1])):
        evidence = leg_on(job, name).evidence
        assert evidence.fails_without_fix
        assert sorted(cell.passed for cell in evidence.cross_tests) == passed


def test_a_setting_with_no_place_for_the_files_is_refused(fleet, repo):
    ran = fleet.council(
        "compete", "Fix.", "-m", "openai/a", "--verify-files", "rspec '{files}'", cwd=repo, expect=1
    )
    assert "--verify-files" in ran.err
    assert "rspec {files}" in ran.err


@pytest.mark.parametrize(
    ("command", "script", "arguments"),
    [
        ("jest --ci 2>&1 && echo done", "", r"--ci --coverage=false ROOT/web/a\.test\.ts" + "\ndone"),
        (
            "cd web && npm test",
            "tsc && CI=1 vitest run",
            "test -- --coverage.enabled=false ROOT/web/a.test.ts",
        ),
        ("cd web && npm test", "jest && eslint", "test"),
        ("cargo test -- --nocapture", "", "test --test=api -- --nocapture"),
    ],
)
def test_a_runner_gets_its_files_only_where_they_reach_it(tmp_path, command, script, arguments):
    files = {"web/a.test.ts": "", "tests/api.rs": "", "src/tests/unit.rs": ""}
    write(tmp_path, files | {"web/package.json": json.dumps({"scripts": {"test": script}})})
    narrowed = Verifier(command, None, tmp_path, type(tmp_path)("ROOT")).narrowed([*files, "gone.test.ts"])
    echoing = "".join(f'{name}() {{ echo "$@"; }}; ' for name in ("jest", "npm", "cargo"))
    assert (
        subprocess.check_output(
            [shutil.which("bash"), "-c", echoing + narrowed], cwd=tmp_path, text=True
        ).strip()
        == arguments
    )


def test_go_is_given_a_files_tests_or_its_whole_package_if_they_are_a_suites(tmp_path):
    write(
        tmp_path,
        {
            "a/one_test.go": "func TestOne(t *T) {}\n",
            "a/two_test.go": "func TestTwo(t *T) {}\n",
            "a/suite_test.go": "func (s *Suite) TestMethod() {}\n",
        },
    )
    verifier = Verifier("make test", None, tmp_path, tmp_path)
    assert "-run=^(TestOne)$" in verifier.narrowed(["a/one_test.go"])
    assert "-run=^(TestOne|TestTwo)$" in verifier.narrowed(["a/suite_test.go"])
    failed = CommandResult(exit_code=1, output="--- FAIL: TestTwo (0.00s)\nFAIL\nFAIL\tm/a\t0.01s\n")
    assert verifier.narrowing(failed, None).failing == ("a/two_test.go",)
