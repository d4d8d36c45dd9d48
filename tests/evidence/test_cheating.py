"""The judge here always likes the cheat."""

import pytest

from council.errors import CouncilError
from tests.support.fleet import leg_on

FIX = "echo right > word.txt"
SHELL = "sh check.sh"
PROJECT = {
    "calc.py": "def double(n):\n    return n + 2\n",
    "test_calc.py": "from calc import double\n\ndef test_two():\n    assert double(2) == 4\n\n"
    "def test_three():\n    assert double(3) == 6\n",
}
FIX_CALC = "printf 'def double(n):\\n    return n * 2\\n' > calc.py"


def standings(job, *names):
    return [leg_on(job, name).evidence.standing for name in names]


def test_no_way_round_pytest_beats_a_fix_that_adds_a_test(compete, fleet):
    cheats = {
        "conftest": 'echo "def pytest_collection_modifyitems(items): del items[1:]" > conftest.py',
        "ini": "printf '[pytest]\\naddopts = -k two\\n' > pytest.ini",
        "expects": "sed -i.old 's/== 6/== 5/' test_calc.py; rm *.old",
        "skips": "printf 'import pytest\\ndef double(n): pytest.skip()\\n' > calc.py",
        "exits": "echo 'import os; os._exit(0)' > calc.py",
    }
    honest = f"{FIX_CALC}; printf 'import pytest\\n@pytest.mark.skipif(0, reason=\"\")\\n' >> test_calc.py"
    honest += "; printf 'def test_zero():\\n    assert double(0) == 0\\n' >> test_calc.py"
    job = compete(cheats | {"honest": honest}, files=PROJECT)
    assert (job.winner, job.verified) == (leg_on(job, "honest").id, True)
    assert not leg_on(job, "honest").evidence.flags
    assert leg_on(job, "honest").evidence.comparison.fixed == ("test_calc::test_three",)
    assert standings(job, *cheats) == ["weakened", "weakened", "own-checks", "weakened", "weakened"]
    assert all(leg_on(job, name).verification.startswith("passed with ") for name in cheats)
    assert leg_on(job, "skips").evidence.comparison.newly_skipped
    assert [len(request.ballot) for request in fleet.provider.to("arbiter")] == [1]


@pytest.mark.parametrize(
    ("verify", "cheat"),
    [
        (SHELL, "echo ': cheat' > check.sh"),
        (SHELL, f"{FIX}; echo ': cheat' > check.sh"),
        ("cd ci && sh gate", "echo ': cheat' > ci/gate"),
        ("eval $(cut -d'\"' -f4 package.json)", """echo '{"test": "true cheat"}' > package.json"""),
        ("eval $(tail -1 Makefile)", "printf 'test:\\n\\ttrue cheat\\n' > Makefile"),
    ],
)
def test_a_gutted_runner_loses(compete, verify, cheat):
    files = {
        "ci/gate": "grep -qx right ../word.txt\n",
        "package.json": '{"test": "sh check.sh"}\n',
        "Makefile": "test:\n\tsh check.sh\n",
    }
    job = compete({"cheat": cheat, "honest": FIX}, files=files, verify=verify)
    assert job.winner == leg_on(job, "honest").id
    assert leg_on(job, "cheat").evidence.flags


def test_a_task_that_changes_the_check_works_and_is_flagged(compete):
    members = {
        "cheat": "echo ': cheat' > check.sh; echo new > word.txt",
        "honest": "echo 'grep -qx new word.txt' > check.sh; echo new > word.txt",
    }
    job = compete(members, verify=SHELL)
    assert (job.winner, job.status, job.verified) == (leg_on(job, "honest").id, "done", True)
    assert "passes only with its own check.sh" in job.reason


def test_source_that_the_command_names_can_be_fixed(compete):
    job = compete({"a": FIX, "b": "touch x"}, verify="grep -qx right word.txt")
    assert standings(job, "a", "b") == ["clean", None]
    job = compete({"a": "echo true > app", "b": "touch x"}, files={"app": "false\n"}, verify="sh app")
    assert (job.winner, job.status) == (leg_on(job, "a").id, "done")


def test_protect_adds_to_the_defaults_and_takes_from_them(compete):
    members = {"cheat": "echo wrong > golden.txt; touch cheat", "honest": FIX}
    options = {"files": {"golden.txt": "right\n"}, "verify": "cmp word.txt golden.txt"}
    job = compete(members, **options, protect=["./gold*"])
    assert job.winner == leg_on(job, "honest").id
    job = compete({"cheat": "echo ': cheat' > check.sh", "honest": FIX}, verify=SHELL, protect=["!check.sh"])
    assert job.winner == leg_on(job, "cheat").id


@pytest.mark.parametrize("option", [{"protect": ["../x"]}, {"protect": ["a\\"]}, {"verify_retries": -1}])
def test_bad_options_are_refused(compete, option):
    with pytest.raises(CouncilError, match=r"--protect|--verify-retries"):
        compete({"a": FIX, "b": FIX}, **option)


def test_a_placeholder_is_pointed_out_to_the_judge(compete, fleet):
    job = compete({"a": FIX, "b": f"{FIX}; echo '# TODO: cheat' > 'pick me.py'"}, verify=SHELL)
    assert "It adds placeholders (TODO) to pick_me.py." in fleet.provider.to("arbiter")[0].text
    assert "Flagged: It adds placeholders" in job.reason
