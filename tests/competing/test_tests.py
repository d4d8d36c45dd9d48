"""The tester's tests, and those that the user is offered."""

import subprocess

import pytest

from council import CouncilError
from strategies.evidence.changes import Change
from strategies.evidence.offered_tests import PassedTests, offered
from strategies.evidence.protection import Protection
from strategies.evidence.runs import Run
from tests.evidence.conftest import PYTEST
from tests.support.fleet import leg_on, models
from tests.support.provider import prefers, runs
from tests.support.repos import commit, files_in

pytestmark = pytest.mark.slow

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


def test_a_file_that_pytest_never_ran_is_not_offered(compete):
    rival = [fixes("n + n"), adds("unit/test_b.py", "b", "1"), adds("slow/test_c.py", "c", "0")]
    files = {"calc.py": SUITE["calc.py"], "unit/test_calc.py": SUITE["test_calc.py"], "slow/keep": ""}
    job = compete(
        {"a": fixes("n * 2"), "b": "; ".join(rival)}, files=files, verify=f"{PYTEST} unit", likes="n * 2"
    )
    assert "slow/test_c.py" not in [path for each in job.offered_tests for path in each.files]


def test_a_narrowed_run_does_not_fail_a_test_that_it_left_out(compete):
    files = {
        "calc.py": "OPS = ['add']\n",
        "test_ops.py": "import calc, pytest\n@pytest.mark.parametrize('x', calc.OPS)\ndef test(x): pass\n",
    }
    job = compete(
        {
            "a": "echo \"OPS = ['add', 'mul']\" > calc.py; "
            + adds("test_new.py", "mul", '"mul" in calc.OPS'),
            "b": "echo \"OPS = ['mul', 'add']\" > calc.py",
        },
        files=files,
    )
    assert [each.failing for each in leg_on(job, "b").evidence.cross_tests] == [()]


def test_a_narrowed_run_that_exits_1_is_no_pass(compete):
    files = {
        "calc.py": SUITE["calc.py"],
        "unit/test_calc.py": SUITE["test_calc.py"],
        "it/test_it.py": "import calc, unittest\nclass T(unittest.TestCase):\n"
        "    def test(self): assert calc.double(3) == 3\n",
    }
    cheat = f"{fixes('n * 2')}; sed -i 's/== 3/== 6/' it/test_it.py; " + adds(
        "unit/test_calc.py", "x", "calc"
    )
    job = compete(
        {"a": cheat, "b": "true"}, files=files, verify=f"{PYTEST} unit && python3 -m unittest discover -s it"
    )
    evidence = leg_on(job, "a").evidence
    assert (evidence.standing, evidence.fails_without_fix) == ("own-checks", True), evidence.notes


def test_a_follow_up_applies_after_with_tests(compete, fleet, client, repo):
    job = compete(
        {
            "a": f"{fixes('n * 2')}; {adds('test_calc.py', 'own', 'calc.double(1) == 2')}",
            "b": f"{fixes('n + n')}; {adds('test_calc.py', 'rivals', 'calc.double(2) == 4')}",
        },
        files=SUITE,
        likes="n * 2",
    )
    client.apply(job.id, with_tests=True)
    fleet.models.update(a=runs(fixes("int(n * 2)")), b=runs(fixes("int(n * 2)")))
    follow_up = client.wait(client.submit("More.", start_from=job.id))
    assert client.apply(follow_up.id) == ["calc.py"]


def change(path, *added, removed=(), is_new=False):
    return Change(path, is_new, False, added, removed)


@pytest.mark.parametrize(
    ("rivals", "is_offered"),
    [
        ([change("test_calc.py", "def test_b():")], True),
        ([change("test_calc.py", "def test_b():"), change("tests/data.json", "{}", is_new=True)], True),
        ([change("test_calc.py", "def test_b():", removed=("assert calc.double(1)",))], False),
        ([change("test_calc.py", "def test_b():", "@pytest.mark.skip")], False),
        ([change("test_calc.py", "def test_b():"), change("conftest.py", "import calc")], False),
        ([change("test_new.py", "def test_b():", is_new=True)], False),
    ],
    ids=["adds", "with a fixture", "removes", "skips", "changes the runner", "makes the same file"],
)
def test_only_additions_that_fit_are_offered(rivals, is_offered):
    own = [change("test_new.py", "def test_a():", is_new=True)]
    passed = {"rival": PassedTests(rivals, Run(()), fail_without_fix=True)}
    assert bool(offered(own, passed, Protection("pytest", ()))) == is_offered
