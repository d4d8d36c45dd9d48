"""The tester's tests, and those that the user is offered."""

import subprocess

import pytest

from council import CouncilError
from tests.evidence.conftest import PYTEST
from tests.support.fleet import leg_on, models
from tests.support.provider import prefers, runs
from tests.support.repos import commit, files_in

SUITE = {
    "calc.py": "def double(n): return n\n",
    "test_calc.py": "import calc\n\n\ndef test_zero():\n    assert not calc.double(0)\n",
}


def fixes(body):
    return f"echo 'def double(n): return {body}' > calc.py; echo 'NEW = 1' >> calc.py"


def adds(file, name, check):
    return f"printf '\\n\\ndef test_{name}():\\n    import calc\\n    assert {check}\\n' >> {file}"


@pytest.mark.parametrize("header", ["", "from calc import NEW"], ids=["loads on the base", "does not"])
def test_the_testers_tests_that_fail_on_the_base_are_run_on_each_patch(fleet, client, repo, header):
    team = "mine: [operator, operator, tester]\n"
    commit(repo, SUITE | {"teams.yaml": team})
    tests = [
        ("three", "calc.double(3) == 6"),
        ("nobody", "calc.double(1) == 7"),
        ("old", "not calc.double(0)"),
    ]
    writing = [f"echo '{header}' > test_new.py", *(adds("test_new.py", *each) for each in tests), fixes("7")]
    fleet.models.update(
        a=runs(fixes("n * 2")), b=runs(fixes("n * n")), t=runs("; ".join(writing)), arbiter=prefers("n * 2")
    )
    job = client.wait(
        client.submit(
            "Fix it.", verify=PYTEST, team="mine", models=models("a", "b", "t"), judge="openai/arbiter"
        )
    )

    [right], [wrong] = (leg_on(job, name).evidence.cross_tests for name in "ab")
    assert (right.author, right.independent, right.total) == ("tester-3", True, 3 if header else 2)
    assert (right.failing, wrong.failing) == (
        ("test_new::test_nobody",),
        ("test_new::test_nobody", "test_new::test_three"),
    )
    assert (job.winner, job.offered_tests) == (leg_on(job, "a").id, ())
    assert any("No candidate passes 1 test (test_new::test_nobody)" in each for each in job.warnings)
    assert {len(request.ballot) for request in fleet.provider.to("arbiter")} == {2}
    assert not any("n * 2" in request.text for request in fleet.provider.to("t"))
    assert "openai/t" not in {each.model for each in client.stats().models}


def test_tests_that_pass_on_the_base_are_reported_and_not_used(compete, fleet):
    fleet.models["t"] = runs(adds("test_new.py", "old", "not calc.double(0)"))
    job = compete({"a": fixes("n * 2"), "b": fixes("n * 2")}, files=SUITE, params={"tester": "openai/t"})
    assert (job.exit_code, leg_on(job, "a").evidence.cross_tests) == (0, ())
    assert any("tester wrote no test that fails on the base" in each for each in job.warnings)


def test_the_rivals_tests_that_the_winner_passes_can_be_taken_with_it(compete, client, repo):
    members = {
        "winner": f"{fixes('n * 2')}; {adds('test_calc.py', 'own', 'calc.double(1) == 2')}",
        "same_file": f"{fixes('n + n')}; {adds('test_calc.py', 'rivals', 'calc.double(2) == 4')}",
        "same_name": f"{fixes('2 * n')}; {adds('test_calc.py', 'own', 'calc.double(5) == 10')}",
        "quirk": f"{fixes('n * n')}; {adds('test_quirk.py', 'quirk', 'calc.double(3) == 9')}",
        "new_file": f"{fixes('n << 1')}; {adds('test_more.py', 'more', 'calc.double(4) == 8')}",
    }
    job = compete(members, files=SUITE, likes="n * 2")
    offered = {each.leg: each.files for each in job.offered_tests}
    assert offered == {
        leg_on(job, "same_file").id: ("test_calc.py",),
        leg_on(job, "new_file").id: ("test_more.py",),
    }
    before = files_in(repo)
    with pytest.raises(CouncilError, match="cannot go with --leg"):
        client.apply(job.id, leg=job.winner, with_tests=True)
    assert sorted(client.apply(job.id, with_tests=True)) == ["calc.py", "test_calc.py", "test_more.py"]
    ran = subprocess.check_output(
        f"PYTHONDONTWRITEBYTECODE=1 {PYTEST} -p no:cacheprovider", shell=True, cwd=repo, text=True
    )
    assert "4 passed" in ran
    client.undo(job.id)
    assert files_in(repo) == before
