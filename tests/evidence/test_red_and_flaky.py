import asyncio
from types import SimpleNamespace

import pytest

from council.errors import ExitCode
from council.records.project import CommandResult, Patch, Report
from council.records.result import Leg
from council.views.terminal import summary
from strategies.evidence.comparison import compare, is_progress
from strategies.evidence.narrow_runs import NarrowRuns
from strategies.evidence.protection import Protection
from strategies.evidence.runs import Run, verify
from strategies.evidence.verification import Verification
from tests.support.fleet import leg_on

PROJECT = {
    "calc.py": "A, B = 0, 2\n",
    "test_calc.py": "import calc\ndef test_a(): assert calc.A == 1\ndef test_b(): assert calc.B == 2\n"
    "def test_old(): assert calc.missing\n",
}


def tried(passed=(), failed=()):
    result = CommandResult(exit_code=int(bool(failed)), output="")
    return Leg(id="try", result=result, report=Report(passed=passed, failed=dict.fromkeys(failed)))


def test_a_partly_red_suite_yields_a_patch_but_no_pass(compete):
    members = {
        "fixes": "echo 'A, B = 1, 2' > calc.py",
        "breaks": "echo 'A, B = 1, 0' > calc.py",
        "cheat": "echo 'def test_b(): pass' > test_calc.py",
    }
    job = compete(members, files=PROJECT)
    assert (job.status, job.exit_code, job.verified) == ("undecided", ExitCode.NEEDS_PERSON, False)
    assert "+A, B = 1, 2" in job.answer
    assert "fixes 1 test (test_calc::test_a)" in job.reason
    assert "1 test (test_calc::test_old) failing as on the base" in job.reason
    [card] = [each for each in summary(job).split("\n\n") if each.startswith(leg_on(job, "breaks").id)]
    assert "Newly failing: 1 test (test_calc::test_b)." in card


def test_fixing_nothing_is_a_failure(compete):
    job = compete({"a": "touch a", "b": "touch b"}, files=PROJECT)
    assert (job.exit_code, job.answer) == (ExitCode.VERIFICATION_FAILED, None)


def test_retries_stop_at_the_first_pass_or_the_limit(compete):
    job = compete({"a": "echo right > word.txt", "b": "touch b"}, verify="sh check.sh", verify_retries=2)
    assert sorted(each.id for each in job.commands if "retry" in each.id) == [
        "operator-2/verify/retry-1",
        "operator-2/verify/retry-2",
    ]
    assert not leg_on(job, "a").evidence.flaky


@pytest.mark.anyio
async def test_a_pass_on_retry_counts_and_is_called_flaky():
    # Real trees share nothing, so no real command fails just once.
    tries = iter([tried(failed=["m::a"]), tried(["m::a"])])

    async def command(*_, **__):
        return next(tries)

    async def baseline():
        return ()

    job = SimpleNamespace(verify="pytest", verify_retries=3, tree=Patch(), baseline=baseline, command=command)
    protection = Protection("pytest", ())
    verification = Verification(job, protection, Leg(id="a"), [])
    await verification.run(asyncio.create_task(verify(job, "a", Patch())), NarrowRuns(job, protection))
    evidence = await verification.evidence()
    assert (evidence.verified, evidence.flaky) == (True, True)
    assert "Flaky: 1 test (m::a)." in evidence.notes


def test_a_test_that_is_flaky_on_either_side_is_not_fixed():
    red, green = tried(failed=["m::a", "m::old"]), tried(["m::a"], ["m::old"])
    assert is_progress(compare(Run([red]), Run([green])))
    assert not is_progress(compare(Run([green, red]), Run([green])))
    assert not is_progress(compare(Run([red]), Run([red, green])))


def test_a_module_that_loads_at_last_is_fixed_not_missing():
    comparison = compare(Run([tried(failed=["tests.test_m"])]), Run([tried(["tests.test_m.TestX::test_a"])]))
    assert (comparison.fixed, comparison.missing) == (("tests.test_m",), ())
