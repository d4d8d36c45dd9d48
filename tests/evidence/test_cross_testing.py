from hypothesis import given
from hypothesis import strategies as st

from council.views.terminal import details
from strategies.evidence.agreement import PASSED
from strategies.evidence.cross_testing import outclassed
from tests.support.fleet import leg_on

WEAK = {"calc.py": "def double(n): pass\n", "test_calc.py": "import calc\ndef test_runs(): calc.double(1)\n"}
SHELL_SUITE = 'for each in tests/*.sh; do sh "$each" || exit; done'


def writes(body, check=None, name="new"):
    test = f"; printf 'import calc\\ndef test_it(): assert {check}\\n' > test_{name}.py" if check else ""
    return f"echo 'def double(n): return {body}' > calc.py{test}"


def crossed(job):
    return [each.id for each in job.commands if "/cross/" in each.id]


def test_on_a_failing_base_the_odd_one_out_is_dropped_and_a_quirk_drops_nobody(compete, fleet):
    members = {
        "right": writes("n * 2", "calc.double(3) == 6"),
        "quirky": writes("n + n\nOWN = 1", "calc.OWN", "own"),
        "wrong": writes("n * n"),
    }
    failing = {"test_calc.py": "import calc\ndef test_runs(): assert calc.double(1)\n"}
    job = compete(members, files=WEAK | failing, likes="n * 2")
    right, wrong = leg_on(job, "right"), leg_on(job, "wrong")
    assert {len(request.ballot) for request in fleet.provider.to("arbiter")} == {2}
    assert {cell.author: cell.passed for cell in right.evidence.cross_tests} == {
        right.id: 1,
        leg_on(job, "quirky").id: 0,
    }
    assert right.evidence.support > wrong.evidence.support
    ballot = fleet.provider.to("arbiter")[0].text
    assert "(another candidate's tests): it passes 0 of 1, and fails test_own::test_it." in ballot
    assert "operator" not in ballot
    shown = details(job)
    assert f"tests of {right.id}" in next(
        line for line in shown.splitlines() if line.startswith("cross-testing")
    )
    assert "fails tests that most candidates pass" in shown
    assert "2 of 2 judgments chose the winner." in shown


def test_a_runner_without_reports_is_cross_tested_whole_within_the_bound(compete):
    members = {name: f"touch {name}; echo 'test -e {name}' > tests/{name}.sh" for name in "abc"}
    options = {"files": {"tests/old.sh": "true\n"}, "verify": SHELL_SUITE, "likes": "tests/a.sh"}
    job = compete(members, **options, params={"cross_tests": 2})
    assert len(crossed(job)) == 4
    cells = [(leg.id, cell) for leg in job.legs if leg.evidence for cell in leg.evidence.cross_tests]
    assert [cell.passed for _, cell in cells] == [leg == cell.author for leg, cell in cells]
    assert any("2 of 3" in warning for warning in job.warnings)
    assert not crossed(compete(members, **options, params={"cross_tests": 0}))


def test_without_verify_it_says_that_no_tests_were_run(compete):
    job = compete({"a": writes("1", "True"), "b": writes("2")}, files=WEAK, verify=None, likes="return 2")
    assert not job.commands
    assert any("no tests were run" in warning for warning in job.warnings)


@given(st.lists(st.tuples(*[st.sampled_from([PASSED, "failed", None])] * 4), min_size=1, max_size=6))
def test_someone_always_stays_and_a_private_test_changes_nothing(behaviour):
    rows = {str(number): row for number, row in enumerate(behaviour)}
    assert outclassed(rows) < rows.keys()
    with_quirk = {leg: (*row, PASSED if leg == "0" else None) for leg, row in rows.items()}
    assert outclassed(with_quirk) == outclassed(rows)
